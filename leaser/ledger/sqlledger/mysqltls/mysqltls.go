// Package mysqltls lets a MySQL ledger's URL name certificate files, with the
// parameters ssl-ca, ssl-cert and ssl-key. It links the driver, so import it in the driver's place:
//
//	import _ "github.com/seqlease/seqlease/leaser/ledger/sqlledger/mysqltls"
package mysqltls

import (
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io/fs"
	"net"
	"os"

	"github.com/go-sql-driver/mysql"
)

func init() { sql.Register("seqlease-mysqltls", withFiles{}) }

// withFiles is the MySQL driver with three more parameters. Its errors about them are *fs.PathError.
type withFiles struct{ mysql.MySQLDriver }

// OpenConnector implements [driver.DriverContext].
func (withFiles) OpenConnector(source string) (driver.Connector, error) {
	config, err := mysql.ParseDSN(source)
	if err != nil {
		return nil, err
	}
	take := func(name string) string {
		defer delete(config.Params, name)
		return config.Params[name]
	}
	ca, cert, key := take("ssl_ca"), take("ssl_cert"), take("ssl_key")
	if config.TLSConfig == "" {
		host, _, _ := net.SplitHostPort(config.Addr)
		config.TLS = &tls.Config{ServerName: host}
	}
	if config.TLS != nil && ca != "" {
		err = trust(config.TLS, ca)
	}
	if config.TLS != nil && cert+key != "" && err == nil {
		err = present(config.TLS, cert, key)
	}
	if err != nil {
		return nil, err
	}
	return mysql.NewConnector(config)
}

// trust makes the file's certificates the only authorities. A mode that skips the host's name still checks against them.
func trust(config *tls.Config, path string) error {
	pem, err := os.ReadFile(path)
	if err != nil {
		return &fs.PathError{Op: "ssl-ca", Path: path, Err: errors.Unwrap(err)}
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return &fs.PathError{Op: "ssl-ca", Path: path, Err: errors.New("it holds no PEM certificate")}
	}
	config.RootCAs = roots
	if config.InsecureSkipVerify {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, roots) }
	}
	return nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

func present(config *tls.Config, cert, key string) error {
	pair, err := tls.LoadX509KeyPair(cert, key)
	if err != nil {
		return &fs.PathError{Op: "ssl-cert with ssl-key", Path: cert, Err: err}
	}
	config.Certificates = []tls.Certificate{pair}
	return nil
}
