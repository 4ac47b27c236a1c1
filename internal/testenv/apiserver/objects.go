package apiserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// Object is a pointer to any type of k8s.io/api.
type Object interface {
	runtime.Object
	meta.Object
}

// Apply creates an object, or replaces the one of its name.
func (s *Server) Apply(object Object) error {
	err := s.Create(object)
	if apierrors.IsAlreadyExists(err) {
		return s.Replace(object)
	}
	return err
}

// Create creates an object.
func (s *Server) Create(object Object) error { return s.send(http.MethodPost, object) }

// Replace overwrites an object, whatever its version unless it names one.
func (s *Server) Replace(object Object) error { return s.send(http.MethodPut, object) }

// Delete deletes an object, if it exists.
func (s *Server) Delete(object Object) error {
	if err := s.send(http.MethodDelete, object); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func (s *Server) send(method string, object Object) error {
	body, err := Manifest(object)
	if err != nil {
		return err
	}
	resource, _ := apimeta.UnsafeGuessKindToResource(object.GetObjectKind().GroupVersionKind())
	prefix := "/apis/" + resource.Group
	if resource.Group == "" {
		prefix = "/api"
	}
	request := s.CoreV1().RESTClient().Verb(method).AbsPath(prefix, resource.Version).
		NamespaceIfScoped(object.GetNamespace(), object.GetNamespace() != "").Resource(resource.Resource).
		SetHeader("Content-Type", "application/json")
	if method != http.MethodPost {
		request.Name(object.GetName())
	}
	if method != http.MethodDelete {
		request.Body(body)
	}
	if err := request.Do(context.Background()).Error(); err != nil {
		return fmt.Errorf("%s %s %s/%s: %w", method, resource.Resource, object.GetNamespace(), object.GetName(), err)
	}
	return nil
}

// Manifest fills in the object's kind and API version, and returns it as JSON.
func Manifest(object Object) ([]byte, error) {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(kinds[0])
	return json.Marshal(object)
}
