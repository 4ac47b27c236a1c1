package model

// TicketKeys protect the session tickets of every host. The first encrypts, and all decrypt. They are
// no part of a Delta, so that nothing that prints the model can reach them.
type TicketKeys [][]byte

// TicketKeySize is the size of a key: 16 bytes of name, then 32 each for HMAC and AES.
const TicketKeySize = 80

// TicketKeysEntry is where Lintel's Secret holds the keys. No tenant may use a Secret that has it.
const TicketKeysEntry = "lintel-ticket-keys.json"
