//go:build !faults

package invoices

const stormDocuments, stormTenants = 240, 6
