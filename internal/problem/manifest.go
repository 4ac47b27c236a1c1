package problem

// Problems with manifest files.
var (
	FileInvalid       = define("FileInvalid", Error, "The file cannot be read, is not YAML or JSON, or is past a stated limit. What it last held stays in service.")
	DocumentSkipped   = define("DocumentSkipped", Info, "A document is not a Kubernetes object, so it is passed over.")
	ObjectInvalid     = define("ObjectInvalid", Error, "A field is missing, repeated or of the wrong type. The object's last good version, if any, stays in service.")
	FieldUnknown      = define("FieldUnknown", Error, "A field is misspelt or misplaced. The object's last good version, if any, stays in service.")
	FieldIgnored      = define("FieldIgnored", Warning, "A field is unknown or given twice, and the object is served without it.")
	ValueQuoting      = define("ValueQuoting", Warning, "Text lacks its quotes, or a number has them. Lintel reads it as it was meant, but an API server refuses it.")
	APIVersionRemoved = define("APIVersionRemoved", Error, "The object is written for an API that Kubernetes has removed. It is not served.")
	ObjectDuplicate   = define("ObjectDuplicate", Warning, "The files hold two different objects of one kind and name. The last is served.")
	OnlyInFiles       = define("OnlyInFiles", Warning, "An auth server, mirror or ExternalName is on the proxy's own machine. It works when files are served. In a cluster the paths answer 503, or nothing is mirrored. Only the command-line tools report this.")
	ClassOther        = define("ClassOther", Info, "The Ingress, Gateway or route belongs to another class, or to a namespace that is not watched, so it was not checked. It is a warning when that leaves nothing to check. Only the command-line tools report this.")
)
