package sqlledger

// AlreadyAdded is how Init judges a statement's error, which MariaDB never gives it.
func AlreadyAdded(l *Ledger, err error) bool { return alreadyAdded(l.explain(err)) }
