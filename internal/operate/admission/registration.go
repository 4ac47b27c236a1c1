package admission

import (
	"bytes"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/lintel-ingress/lintel/internal/lib/access"
)

const (
	// secretEntry is not tls.crt or tls.key, so that no Ingress can use the Secret.
	secretEntry = "lintel-webhook.json"
	// syncInterval bounds how long the webhook is out of action after its configuration or Secret is replaced.
	syncInterval = 5 * time.Second
)

// Names are those of the two objects that the webhook maintains.
type Names struct {
	// Configuration is a ValidatingWebhookConfiguration. Whoever installs Lintel makes it.
	Configuration     string
	Namespace, Secret string
}

// Permissions are those that a Registration needs, besides that to create Secrets.
func (n Names) Permissions() []access.Permission {
	configuration := access.Permission{
		Group: registrationv1.GroupName, Resource: "validatingwebhookconfigurations", Name: n.Configuration,
	}
	secret := access.Permission{Resource: "secrets", Namespace: n.Namespace, Name: n.Secret}
	return append(configuration.To("get", "patch"), secret.To("get", "update")...)
}

// Registration keeps the webhook's certificate and token in a Secret, and tells the API server of them.
// Replicas agree through the Secret's resource version, and need no leader.
type Registration struct {
	client kubernetes.Interface
	names  Names
	log    *zap.Logger

	presented atomic.Pointer[presented]
}

// presented is the part of the identity that the port uses.
type presented struct {
	certificate tls.Certificate
	paths       []string
}

// NewRegistration sends no request.
func NewRegistration(client kubernetes.Interface, names Names, log *zap.Logger) *Registration {
	return &Registration{client: client, names: names, log: log}
}

// Certificate is for tls.Config.
func (r *Registration) Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if p := r.presented.Load(); p != nil {
		return &p.certificate, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}

// Authorised is for Options.
func (r *Registration) Authorised(path string) bool {
	p := r.presented.Load()
	return p != nil && slices.ContainsFunc(p.paths, func(accepted string) bool {
		return subtle.ConstantTimeCompare([]byte(path), []byte(accepted)) == 1
	})
}

// Run keeps the registration current until ctx ends. A failure is only logged, since routing must not
// depend on the webhook, and Helm makes the configuration after the pods.
func (r *Registration) Run(ctx context.Context) {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	for failing := false; ctx.Err() == nil; {
		err := retry.OnError(retry.DefaultRetry, lostRace, func() error { return r.sync(ctx) })
		if err != nil && !failing && ctx.Err() == nil {
			r.log.Warn("cannot keep the admission webhook registered; retrying", zap.Error(err))
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(syncInterval):
		}
	}
}

func (r *Registration) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	configuration, err := r.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().
		Get(ctx, r.names.Configuration, metav1.GetOptions{})
	if err != nil {
		return err
	}
	var names []string
	for _, webhook := range configuration.Webhooks {
		names = append(names, dialledName(webhook.ClientConfig))
	}
	id, err := r.identity(ctx, names)
	if err != nil {
		return fmt.Errorf("keep the certificate in Secret %s/%s: %w", r.names.Namespace, r.names.Secret, err)
	}
	certificate, err := id.Certificates[0].parse()
	if err != nil {
		return err
	}
	now := time.Now()
	next := &presented{certificate, id.acceptedPaths(now)}
	// While the configuration cannot be changed, the port goes on answering to what that holds.
	r.presented.CompareAndSwap(nil, next)
	if err := r.register(ctx, configuration, id, now); err != nil {
		return err
	}
	r.presented.Store(next)
	return nil
}

// register patches the configuration if it lacks the identity.
func (r *Registration) register(
	ctx context.Context, configuration *registrationv1.ValidatingWebhookConfiguration, id identity, now time.Time,
) error {
	var patch configurationPatch
	for _, webhook := range configuration.Webhooks {
		if wanted := withIdentity(webhook.ClientConfig, id, now); !reflect.DeepEqual(wanted, webhook.ClientConfig) {
			patch.Webhooks = append(patch.Webhooks, webhookPatch{webhook.Name, wanted})
		}
	}
	if len(patch.Webhooks) == 0 {
		return nil
	}
	patch.Metadata.ResourceVersion = configuration.ResourceVersion
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = r.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().
		Patch(ctx, configuration.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{})
	if err == nil {
		r.log.Info("registered the admission webhook", zap.String("configuration", configuration.Name))
	}
	return err
}

// configurationPatch changes nothing but how the webhooks are called.
type configurationPatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Webhooks []webhookPatch    `json:"webhooks"`
}

type webhookPatch struct {
	Name         string                             `json:"name"`
	ClientConfig registrationv1.WebhookClientConfig `json:"clientConfig"`
}

// identity reads the Secret, and creates or renews it.
func (r *Registration) identity(ctx context.Context, names []string) (identity, error) {
	secrets := r.client.CoreV1().Secrets(r.names.Namespace)
	secret, err := secrets.Get(ctx, r.names.Secret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		labels := map[string]string{"app.kubernetes.io/managed-by": "lintel"}
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: r.names.Secret, Labels: labels}}
	} else if err != nil {
		return identity{}, err
	}
	id, err := renewedIdentity(secret.Data[secretEntry], names, time.Now())
	if err != nil {
		return id, err
	}
	data, err := json.Marshal(id)
	if err != nil || bytes.Equal(data, secret.Data[secretEntry]) {
		return id, err
	}
	if secret.Data = (map[string][]byte{secretEntry: data}); secret.ResourceVersion == "" {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return id, err
}

// dialledName is the name that the API server expects on the certificate.
func dialledName(config registrationv1.WebhookClientConfig) string {
	if service := config.Service; service != nil {
		return service.Name + "." + service.Namespace + ".svc"
	}
	return calledURL(config).Hostname()
}

func calledURL(config registrationv1.WebhookClientConfig) *url.URL {
	parsed, _ := url.Parse(*config.URL) // Without a Service, the API server demands a valid URL.
	return parsed
}

func withIdentity(
	config registrationv1.WebhookClientConfig, id identity, now time.Time,
) registrationv1.WebhookClientConfig {
	wanted := *config.DeepCopy()
	wanted.CABundle = id.bundle()
	if wanted.Service != nil {
		wanted.Service.Path = new(id.path(now))
	} else {
		wanted.URL = new("https://" + calledURL(config).Host + id.path(now))
	}
	return wanted
}
