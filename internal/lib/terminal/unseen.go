package terminal

// Unseen prints what a command could not read, and so what its answer leaves open.
func (p *Printer) Unseen(sentences []string) {
	if len(sentences) > 0 {
		p.Printf("%s\n", Yellow.Of("Not seen with this account's rights"))
	}
	for _, sentence := range sentences {
		p.Printf("  %s.\n", sentence)
	}
}
