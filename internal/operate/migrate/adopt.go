package migrate

import (
	"errors"
	"slices"
	"strings"
)

// FlagSet is the flags of the command that checks a cluster.
type FlagSet interface {
	// Changed reports whether the user has given a flag.
	Changed(name string) bool
	Set(name, value string) error
}

// Adopt takes over the settings of one controller, for each flag that the user has not given. That is the
// first controller or, if the user has named the classes to check, the first that serves one of them.
func Adopt(controllers []*Controller, classes []string, flags FlagSet) (err error) {
	const classFlag = "ingress-class"
	i := slices.IndexFunc(controllers, func(c *Controller) bool {
		return !flags.Changed(classFlag) || c.ServesAny(classes)
	})
	if i < 0 {
		return nil
	}
	chosen := controllers[i]
	chosen.Adopted = true
	both := Flag{Name: classFlag, Value: strings.Join(slices.Concat(chosen.Classes, classes), ",")}
	for _, flag := range append(slices.Clone(chosen.Flags), both) {
		if !flags.Changed(flag.Name) {
			err = errors.Join(err, flags.Set(flag.Name, flag.Value))
		}
	}
	return err
}

// ServesAny reports whether the controller has one of the classes.
func (c *Controller) ServesAny(classes []string) bool {
	return slices.ContainsFunc(c.Classes, func(class string) bool { return slices.Contains(classes, class) })
}
