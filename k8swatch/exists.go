package k8swatch

import "github.com/lintel-ingress/lintel/internal/object"

// Exists reports whether a watch has seen an object, even if only its metadata. It sends no request, and
// may be called once the queue is synced.
func (c *Cluster) Exists(ref object.Ref) bool { return c.uid(ref) != "" }
