package k8swatch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/lib/access"
	"github.com/lintel-ingress/lintel/internal/lib/certs"
)

// CheckAccess returns an error that lists every one of the permissions that the account lacks.
// A watch alone would retry a refusal for ever.
func (c *Cluster) CheckAccess(ctx context.Context, permissions []access.Permission) error {
	var missing []access.Permission
	err := c.Persist(ctx, "check permissions", func(ctx context.Context) (err error) {
		missing, err = access.Missing(ctx, permissions, c.allowed)
		return err
	})
	if err != nil || len(missing) == 0 {
		return err
	}
	denied := &access.DeniedError{Account: "this account", Missing: missing}
	if self, err := c.reader.client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}); err == nil {
		denied.Account = self.Status.UserInfo.Username
	}
	return denied
}

func (c *Cluster) allowed(ctx context.Context, attributes *authorizationv1.ResourceAttributes) (bool, error) {
	review, err := c.reader.client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
		&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: attributes}},
		metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// DefaultCertificate returns the generated certificate that all replicas serve. The first to start makes it.
func (c *Cluster) DefaultCertificate(ctx context.Context) (chain, key []byte, err error) {
	name := c.options.certificateName()
	var secret *corev1.Secret
	err = c.Persist(ctx, fmt.Sprintf("keep the default certificate in Secret %s/%s", c.options.Namespace, name), func(ctx context.Context) (err error) {
		if secret, err = c.OwnSecrets().Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			secret, err = c.createCertificate(ctx, name)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	chain, key = secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]
	if _, err := tls.X509KeyPair(chain, key); err != nil {
		return nil, nil, fmt.Errorf("the default certificate in Secret %s/%s is unusable (%w): delete the Secret, and Lintel makes another",
			c.options.Namespace, name, err)
	}
	return chain, key, nil
}

func (c *Cluster) createCertificate(ctx context.Context, name string) (*corev1.Secret, error) {
	chain, key, err := certs.GenerateDefault(time.Now())
	if err != nil {
		return nil, err
	}
	secret, err := c.OwnSecrets().Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app.kubernetes.io/managed-by": "lintel"}},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return c.OwnSecrets().Get(ctx, name, metav1.GetOptions{})
	}
	return secret, err
}

// Persist repeats a step of start-up for as long as the API server is away. Exiting instead would put
// the pod into a back-off that outlasts the outage.
func (c *Cluster) Persist(ctx context.Context, step string, try func(context.Context) error) error {
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 4*time.Second) {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err := try(attempt)
		cancel()
		switch {
		case err == nil:
			return nil
		case apierrors.IsUnauthorized(err):
			return fmt.Errorf("%s: the API server at %s does not accept the credentials: %w", step, c.config.Host, err)
		case !transient(err):
			return fmt.Errorf("%s: %w", step, err)
		}
		c.log.Warn("waiting for the API server", zap.String("server", c.config.Host), zap.String("step", step), zap.Error(err))
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// transient reports whether an error may pass without anyone changing Lintel's configuration.
func transient(err error) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return status.Status().Code >= 500 || apierrors.IsTooManyRequests(err)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted
}
