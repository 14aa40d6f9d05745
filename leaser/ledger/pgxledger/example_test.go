package pgxledger_test

import (
	"context"
	"log"

	"github.com/jackc/pgx/v5"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/leaser/ledger/pgxledger"
)

// The rule "invoice" is gapless, and the ledger lives in the application's database.
func ExampleInTx() {
	ctx := context.Background()
	cfg, err := config.Load("seqlease.yaml")
	if err != nil {
		log.Fatal(err)
	}
	numbers, err := cfg.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer numbers.Close(ctx)
	conn, err := pgx.Connect(ctx, cfg.Ledger.URL)
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close(ctx)

	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		invoices, err := numbers.Sequence(ctx, "invoice")
		if err != nil {
			return err
		}
		number, err := invoices.TakeIn(ctx, pgxledger.InTx(tx), allocator.Document{Ref: "order-8412"})
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, "INSERT INTO invoices (ref, number) VALUES ($1, $2)", "order-8412", number)
		return err
	})
	if err != nil {
		log.Print(err)
	}
}
