package guard

import (
	"reflect"
	"slices"
)

// MissingFrom names a guard of the settings that others do not have in the same form, or is empty.
func (s *Settings) MissingFrom(other *Settings) string {
	switch {
	case s.TestsAddress() && !reflect.DeepEqual(s.Access, other.Access):
		return "address list"
	case s.Basic.Enabled && (!other.Basic.Enabled || other.Basic.Secret != s.Basic.Secret):
		return "password"
	case s.External.Enabled() && (!other.External.Enabled() || !slices.Equal(other.External.URL, s.External.URL)):
		return "auth server"
	case s.Filters() && !other.Filters():
		return "ModSecurity rules"
	case s.Counts() && !other.Counts():
		return "rate limit"
	default:
		return ""
	}
}
