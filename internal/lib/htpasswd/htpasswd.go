// Package htpasswd knows which password hashes Lintel accepts, so that the translator reports
// exactly those that the agent would refuse.
package htpasswd

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tg123/go-htpasswd"
)

const (
	// Either cap is about a second of one processor.
	maxBcryptCost = 14
	maxSHARounds  = 1_000_000
	// The time of SHA-crypt grows with the square of the password, which the client chooses.
	maxPassword = 1024
)

// kind is a family of hashes. The library trusts its input, so the shape is checked first.
type kind struct {
	name   string
	prefix *regexp.Regexp
	// rest matches what follows the prefix. Its group, if any, is the cost.
	rest             *regexp.Regexp
	minCost, maxCost int
	parse            htpasswd.PasswdParser
}

var re = regexp.MustCompile

var kinds = []kind{
	{"MD5", re(`^\$(?:apr1|1)\$`), re(`^[^$]{0,8}\$[./0-9A-Za-z]{22}$`), 0, 0, htpasswd.AcceptMd5},
	{"bcrypt", re(`^\$2[aby]\$`), re(`^(\d\d)\$[./0-9A-Za-z]{53}$`), 4, maxBcryptCost, htpasswd.AcceptBcrypt},
	{"SHA-256", re(`^\$5\$`), re(shaCrypt + `{43}$`), 1000, maxSHARounds, htpasswd.AcceptCryptSha},
	{"SHA-512", re(`^\$6\$`), re(shaCrypt + `{86}$`), 1000, maxSHARounds, htpasswd.AcceptCryptSha},
	{"{SHA}", re(`^\{SHA\}`), re(``), 0, 0, htpasswd.AcceptSha},
	{"{SSHA}", re(`^\{SSHA\}`), re(``), 0, 0, htpasswd.AcceptSsha},
	{"{PLAIN}", re(`^\{PLAIN\}`), re(``), 0, 0, acceptPlain},
}

const shaCrypt = `^(?:rounds=([1-9]\d{0,9})\$)?[!-#%-<>-~]{1,16}\$[./0-9A-Za-z]`

// Check reports why a hash can match no password: it is of an unknown kind, malformed or too
// costly. The error never quotes the hash.
func Check(hash string) error {
	_, err := parse(hash)
	return err
}

// Matches reports whether the password is the hash's. It is false for any hash that Check refuses.
func Matches(hash, password string) bool {
	encoded, err := parse(hash)
	return err == nil && len(password) <= maxPassword && encoded.MatchesPassword(password)
}

func parse(hash string) (htpasswd.EncodedPasswd, error) {
	for _, k := range kinds {
		prefix := k.prefix.FindString(hash)
		if prefix == "" {
			continue
		}
		groups := k.rest.FindStringSubmatch(hash[len(prefix):])
		if groups == nil {
			return nil, k.malformed()
		}
		if len(groups) > 1 && groups[1] != "" {
			if cost, _ := strconv.Atoi(groups[1]); cost < k.minCost || cost > k.maxCost {
				return nil, fmt.Errorf("the %s hash has a cost of %d, outside %d to %d", k.name, cost, k.minCost, k.maxCost)
			}
		}
		encoded, err := k.parse(hash)
		if err != nil {
			return nil, k.malformed() // The library's error holds the hash.
		}
		return encoded, nil
	}
	return nil, errors.New("the hash is none of bcrypt, $apr1$, $1$, $5$, $6$, {SHA}, {SSHA} and {PLAIN}; DES crypt and bare passwords never match")
}

func (k kind) malformed() error {
	return fmt.Errorf("the %s hash is malformed, perhaps cut short or expanded by a shell", k.name)
}

// plain replaces the library's parser, which also takes the whole entry for the password.
type plain string

func acceptPlain(hash string) (htpasswd.EncodedPasswd, error) {
	return plain(strings.TrimPrefix(hash, "{PLAIN}")), nil
}

func (p plain) MatchesPassword(password string) bool {
	return subtle.ConstantTimeCompare([]byte(p), []byte(password)) == 1
}
