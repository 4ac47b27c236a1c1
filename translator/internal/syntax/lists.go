package syntax

import "strings"

// Entries is a list, with commas or spaces between its entries, in which empty entries do not count.
func Entries[T any](item Kind[T]) Kind[[]T] {
	list := List(item)
	return Kind[[]T]{Accepts: list.Accepts, Parse: func(s string) ([]T, error) {
		return list.Parse(strings.Join(Words(s), ","))
	}}
}

// Words splits a text at commas and white space.
func Words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
}

// Is takes any of the words, and is true for the first.
func Is(word string, others ...string) Kind[bool] {
	return Map(OneOf(append([]string{word}, others...)...), func(s string) bool { return s == word })
}
