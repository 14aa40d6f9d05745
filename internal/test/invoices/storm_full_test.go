//go:build faults

package invoices

const stormDocuments, stormTenants = 10_000, 200
