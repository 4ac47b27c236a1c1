package ticketkeys

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
)

// period is how long one key encrypts.
const period = 24 * time.Hour

// keyring is the stored form of the keys. Every Envoy has Next for a period before any encrypts with
// it, so a rotation need not reach them all at once. Previous opens the last period's tickets.
type keyring struct {
	Rotated  time.Time `json:"rotated"`
	Previous []byte    `json:"previous"`
	Current  []byte    `json:"current"`
	Next     []byte    `json:"next"`
}

func newKey() []byte {
	key := make([]byte, model.TicketKeySize)
	_, _ = rand.Read(key) // It never fails.
	return key
}

func newKeyring(now time.Time) keyring {
	return keyring{Rotated: now.UTC(), Previous: newKey(), Current: newKey(), Next: newKey()}
}

func decodeKeyring(data []byte) (ring keyring, err error) {
	// The decoder's own message could quote a key.
	if json.Unmarshal(data, &ring) != nil {
		return ring, fmt.Errorf("%s is missing or malformed", model.TicketKeysEntry)
	}
	for _, key := range ring.keys() {
		if len(key) != model.TicketKeySize {
			return ring, fmt.Errorf("%s has a key of %d bytes", model.TicketKeysEntry, len(key))
		}
	}
	return ring, nil
}

func (r keyring) keys() model.TicketKeys { return model.TicketKeys{r.Current, r.Next, r.Previous} }

// at is the keyring in force at a time. A date far ahead is due too, or one wrong clock would keep a
// key for years.
func (r keyring) at(now time.Time) keyring {
	if now.Sub(r.Rotated).Abs() < period {
		return r
	}
	return keyring{Rotated: now.UTC(), Previous: r.Current, Current: r.Next, Next: newKey()}
}
