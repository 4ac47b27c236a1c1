package apiserver_test

import (
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

func TestMain(m *testing.M) { testenv.Main(m.Run) }

func TestApplyReplacesAndDeleteRemoves(t *testing.T) {
	server := apiserver.Shared(t)
	namespace := server.Namespace(t)
	config := &core.ConfigMap{ObjectMeta: meta.ObjectMeta{Namespace: namespace, Name: "c"}}
	for _, value := range []string{"first", "second"} {
		config.Data = map[string]string{"key": value}
		testenv.Must(t, server.Apply(config))
		got, err := server.CoreV1().ConfigMaps(namespace).Get(t.Context(), "c", meta.GetOptions{})
		if err != nil || got.Data["key"] != value {
			t.Fatalf("got %v, %v; want %s", got, err, value)
		}
	}
	testenv.Must(t, server.Delete(config))
	if _, err := server.CoreV1().ConfigMaps(namespace).Get(t.Context(), "c", meta.GetOptions{}); err == nil {
		t.Error("the ConfigMap outlived Delete")
	}
}
