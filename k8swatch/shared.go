package k8swatch

import (
	"reflect"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/k8swatch/internal/workers"
)

type (
	kubeObject = kinds.Object
	workQueue  = workers.Queue
)

var newWorkQueue, work = workers.NewQueue, workers.Run

// trim finds an object's kind by its type. Metadata alone is trimmed as a ConfigMap's is.
func trim(o kinds.Object) {
	k := kinds.Of(object.Kind(reflect.TypeOf(o).Elem().Name()))
	if k.Name == "" {
		k = kinds.Of(object.ConfigMap)
	}
	k.Trim(o)
}
