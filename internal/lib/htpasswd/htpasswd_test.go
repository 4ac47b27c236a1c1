package htpasswd

import (
	"slices"
	"strings"
	"testing"

	"github.com/tg123/go-htpasswd"
)

// The hashes come from OpenSSL, libxcrypt and htpasswd, not from the library under test.
func TestEveryKindMatchesOnlyItsPassword(t *testing.T) {
	for password, hash := range map[string]string{
		"apple":  "$apr1$Qm3vXk7a$SyoFfe4m3H/GXTaMP2ybP1",
		"banana": "$2y$05$Lr4nTq8ZxW2cVb6MdYh1KeFuQRQZ976DwgKdMQ1EF0sWzzywjSCZa",
		"cherry": "$2a$05$Lr4nTq8ZxW2cVb6MdYh1Ke9p5w3waRvwsIAx9zpJnXpITk0GHWuzy",
		"damson": "{SHA}mziZ9+DNgprDNRhO0GnUM8IZWbI=",
		"elder":  "$6$Hs5pWd9r$YmOOc3SmToY2OjT4J0nooawnrhJB9byJCRL4l5pbecAmSTkqFrD67PIHcAJa4fgyazRXdG3dc5TKjEmX/xbIH0",
		"grape":  "$1$abcd1234$sGYR/MHlwZJwHzhxdL3/L/",
		"honey":  "$5$saltsalt$V8ZEPQUU2csl8ZoTkt8t5gi9Ukil28sV.J7LBjSWsv1",
		"kiwi":   "$6$rounds=2000$pepper$tDm.Gz1OsImI0n6yRL5tMbONECdNvS60YpLTTSMbk0lQMMoIkDpeNdebw/WR7HYY6OfZtgRuA4P1kBRv48UIZ.",
		"lime":   "$5$rounds=5000$pepper$5kLWYywQhU7rLj3pHgd9fBpzRFC0vy1ooWQEQLjDuW2",
		"mango":  "$2b$04$Lr4nTq8ZxW2cVb6MdYh1KeWuF89hCLpQtXQUqyrGPu/Jx7DGoqf..",
		"nut":    "{SSHA}cqbP8UYiP3qI97QDr6YUotFJNh9zYWx0",
		"olive":  "{PLAIN}olive",
	} {
		if err := Check(hash); err != nil {
			t.Errorf("Check(%s): %v", hash, err)
		}
		if !Matches(hash, password) {
			t.Errorf("%s does not match %q", hash, password)
		}
		for _, wrong := range []string{"", password + "x", password[1:], hash} {
			if Matches(hash, wrong) {
				t.Errorf("%s matches %q", hash, wrong)
			}
		}
	}
}

func TestRefusedHashes(t *testing.T) {
	sha512 := strings.Repeat("a", 86)
	for hash, want := range map[string]string{
		"hunter2":                            "none of",
		"abJnggxhB/yWI":                      "DES",
		"$y$j9T$salt$hash":                   "none of",
		"$apr1$Qm3vXk7a":                     "malformed",
		"$apr1$Qm3vXk7a$SyoFfe":              "malformed",
		"$2y$05$short":                       "malformed",
		"{SHA}c2hvcnQ=":                      "malformed",
		"{SSHA}not base64":                   "malformed",
		"$6$rounds=x$salt$" + sha512:         "malformed",
		"$6$rounds=5000$" + sha512:           "malformed",
		"$6$rounds=1$salt$" + sha512:         "cost of 1,",
		"$6$rounds=999999999$salt$" + sha512: "cost of 999999999",
		"$2y$15$" + strings.Repeat("a", 53):  "cost of 15",
		"$2y$03$" + strings.Repeat("a", 53):  "cost of 3",
	} {
		err := Check(hash)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), hash) {
			t.Errorf("Check(%s) = %v, want %q and no hash", hash, err, want)
		}
		if Matches(hash, hash) {
			t.Errorf("%s matches itself", hash)
		}
	}
}

func TestLibraryNeverSeesABadShape(t *testing.T) {
	original := slices.Clone(kinds)
	t.Cleanup(func() { kinds = original })
	for i := range kinds {
		kinds[i].parse = func(hash string) (htpasswd.EncodedPasswd, error) {
			t.Errorf("the library was given %s", hash)
			return plain(""), nil
		}
	}
	for _, hash := range []string{"$apr1$", "$2y$", "$5$rounds=", "$6$$", "$2y$31$" + strings.Repeat("a", 53)} {
		if Check(hash) == nil {
			t.Errorf("%s is accepted", hash)
		}
	}
}

func TestOverlongPasswordIsRefused(t *testing.T) {
	for length, want := range map[int]bool{1024: true, 1025: false} {
		password := strings.Repeat("p", length)
		if got := Matches("{PLAIN}"+password, password); got != want {
			t.Errorf("a password of %d bytes matches: %t, want %t", length, got, want)
		}
	}
}

func FuzzMatches(f *testing.F) {
	for _, hash := range []string{
		"$apr1$Qm3vXk7a$SyoFfe4m3H/GXTaMP2ybP1", "$2b$04$Lr4nTq8ZxW2cVb6MdYh1KeWuF89hCLpQtXQUqyrGPu/Jx7DGoqf..",
		"$5$rounds=1000$salt$" + strings.Repeat("a", 43), "$6$salt$" + strings.Repeat("a", 86),
		"{SHA}mziZ9+DNgprDNRhO0GnUM8IZWbI=", "{SSHA}cqbP8UYiP3qI97QDr6YUotFJNh9zYWx0", "{PLAIN}apple", "apple",
	} {
		f.Add(hash, "apple")
	}
	f.Fuzz(func(t *testing.T, hash, password string) {
		if !Matches(hash, password) {
			return
		}
		if err := Check(hash); err != nil {
			t.Errorf("%q is refused, yet matches %q: %v", hash, password, err)
		}
		// bcrypt reads only the first 72 bytes, so the difference goes in front.
		if other := "x" + password; !strings.HasPrefix(password, "x") && Matches(hash, other) {
			t.Errorf("%q matches both %q and %q", hash, password, other)
		}
	})
}
