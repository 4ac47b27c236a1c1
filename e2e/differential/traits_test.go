package differential

import (
	"fmt"
	"slices"
)

// trait is one way in which a trial departs from a plain GET.
type trait struct {
	name  string
	apply func(*trial)
	// only, unless empty, are the versions of HTTP that can express it.
	only []string
	// alone keeps it out of random trials: it ends the exchange early, and would leave the other traits untried.
	alone bool
}

func (tr trait) fits(version string) bool { return tr.only == nil || slices.Contains(tr.only, version) }

// over narrows traits to some versions of HTTP.
func over(versions []string, traits ...trait) []trait {
	for i := range traits {
		traits[i].only = versions
	}
	return traits
}

func alone(traits ...trait) []trait {
	for i := range traits {
		traits[i].alone = true
	}
	return traits
}

// each makes a trait of each value.
func each[T any](kind string, apply func(*trial, T), values ...T) (traits []trait) {
	for _, value := range values {
		name := fmt.Sprint(kind, " ", value)
		if len(name) > 100 {
			name = fmt.Sprintf("%.30s of %d bytes", name, len(fmt.Sprint(value)))
		}
		traits = append(traits, trait{name: name, apply: func(t *trial) { apply(t, value) }})
	}
	return traits
}

// kind is a set of traits, of which a random trial gets up to most, each with a chance.
type kind struct {
	traits []trait
	most   int
	chance float64
	// alsoOn are the sites, besides the plain one, that treat these traits in a way of their own.
	alsoOn []*site
}

// kinds are in the order in which their traits are applied.
var kinds = []kind{
	{traits: methods, most: 1, chance: 0.5, alsoOn: []*site{corsSite, secureSite}},
	{traits: pathBytes(), most: 2, chance: 0.2, alsoOn: []*site{rewritingSite}},
	{traits: pathSegments, most: 3, chance: 0.3, alsoOn: []*site{rewritingSite, secureSite}},
	{traits: queries(), most: 1, chance: 0.4},
	{traits: hosts, most: 1, chance: 0.2, alsoOn: []*site{secureSite, movedSite}},
	{traits: requestHeaders, most: 4, chance: 0.4},
	{traits: requestBodies, most: 1, chance: 0.35, alsoOn: []*site{streamingSite, bufferingSite, limitedSite}},
	{traits: upgrades, most: 1, chance: 0.1},
	{traits: statuses, most: 1, chance: 0.4},
	{traits: answerHeaders, most: 3, chance: 0.4},
	{traits: editedHeaders, most: 1, chance: 0.3, alsoOn: []*site{editingSite}},
	{traits: answerBodies, most: 1, chance: 0.4},
	{traits: ranges, most: 1, chance: 0.15},
	{traits: encodings, most: 1, chance: 0.4},
	{traits: faultyAnswers},
}
