package token

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
)

// CoordinatorTLS accepts only workers that hold the token.
func (t Token) CoordinatorTLS() *tls.Config { return t.tls("coordinator", "worker") }

// WorkerTLS accepts only a coordinator that holds the token.
func (t Token) WorkerTLS() *tls.Config { return t.tls("worker", "coordinator") }

// PeerTLS is for both ends of a connection between workers.
func (t Token) PeerTLS() *tls.Config { return t.tls("worker", "worker") }

// tls derives both sides' keys and pins the peer's. The handshake proves that
// the peer holds that key, so names, authorities and clocks play no part.
func (t Token) tls(self, peer string) *tls.Config {
	key := ed25519.NewKeyFromSeed(t.key("tls " + self))
	pinned := ed25519.NewKeyFromSeed(t.key("tls " + peer)).Public().(ed25519.PublicKey)
	template := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err) // the template is fixed
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // of the chain, for which VerifyConnection stands in
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !pinned.Equal(state.PeerCertificates[0].PublicKey) {
				return errors.New("the " + peer + " does not hold this cluster's token")
			}
			return nil
		},
	}
}
