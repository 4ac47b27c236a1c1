package pack

// CEL is the format string of an expression.
func CEL(expression string) string { return "%CEL(" + expression + ")%" }
