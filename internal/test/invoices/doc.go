// Package invoices holds only tests: gapless numbers, voids and audits on real
// databases. With the build tag faults, the storm numbers 10,000 documents.
package invoices
