package doctor

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

const nginxWebhook = "validate.nginx.ingress.kubernetes.io"

// checkWebhooks finds an admission webhook that ingress-nginx has left behind. It is cluster-wide, so
// deleting ingress-nginx's namespace does not remove it.
func (e *checker) checkWebhooks(ctx context.Context) error {
	list, err := e.Cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, configuration := range list.Items {
		for n, webhook := range configuration.Webhooks {
			service := webhook.ClientConfig.Service
			if webhook.Name != nginxWebhook || service == nil {
				continue
			}
			fault, err := e.webhookFault(ctx, service)
			if err != nil {
				return err
			} else if fault == "" {
				continue
			}
			effect := "the API server refuses every change to the Ingresses that it covers"
			if webhook.FailurePolicy != nil && *webhook.FailurePolicy == admissionv1.Ignore {
				effect = "every change to an Ingress first waits for it to fail"
			}
			e.add(object.Ref{Kind: "ValidatingWebhookConfiguration", Name: configuration.Name}, problem.Problem{
				Code: problem.WebhookLeftBehind, Field: fmt.Sprintf("webhooks[%d].clientConfig.service", n), Value: service.Namespace + "/" + service.Name,
				Message: fmt.Sprintf("the Service of ingress-nginx's webhook %s, so %s", fault, effect),
				Fix:     "kubectl delete validatingwebhookconfiguration " + configuration.Name,
			})
		}
	}
	return nil
}

func (e *checker) webhookFault(ctx context.Context, service *admissionv1.ServiceReference) (string, error) {
	if _, err := e.Cluster.Client.CoreV1().Services(service.Namespace).Get(ctx, service.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return "does not exist", nil
	} else if err != nil {
		return "", err
	}
	list, err := e.Cluster.Client.DiscoveryV1().EndpointSlices(service.Namespace).List(ctx,
		metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + service.Name})
	if err != nil {
		return "", err
	}
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if ready := endpoint.Conditions.Ready; ready == nil || *ready {
				return "", nil
			}
		}
	}
	return "has no ready pod", nil
}
