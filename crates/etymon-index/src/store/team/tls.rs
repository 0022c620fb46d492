//! TLS as libpq's `sslmode` and `sslrootcert` ask for it. Only the default is stricter: a server on
//! another machine must prove who it is.

use std::path::Path;
use std::sync::Arc;

use postgres::config::SslMode::{self, Disable, Prefer, Require};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_CE_SUBJECT_ALT_NAME};
use x509_cert::{Certificate, TbsCertificate};

use super::address::Address;

pub struct Tls {
    /// The ways to connect. The second is tried if the server refuses the first.
    pub modes: &'static [SslMode],
    pub connector: MakeRustlsConnect,
}

#[derive(Debug)]
struct Verifier {
    /// Without any, every certificate is accepted.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Tls {
    /// An error is the cause alone.
    pub fn new(address: &Address) -> Result<Self, String> {
        let root = address.get("sslrootcert");
        let default = if address.is_local() && root.is_none() { "prefer" } else { "verify-full" };
        let mode = address.get("sslmode").unwrap_or(default);
        let modes: &[SslMode] = match mode {
            "disable" => &[Disable],
            "allow" => &[Disable, Require],
            "prefer" => &[Prefer, Disable],
            "require" | "verify-ca" | "verify-full" => &[Require],
            _ => Err("sslmode must be disable, allow, prefer, require, verify-ca or verify-full")?,
        };
        // A socket has no TLS, whatever is asked for.
        let modes = if address.is_socket() { &[Disable] } else { modes };
        let checks_name = mode == "verify-full";
        let file = address.file("sslrootcert", ".postgresql/root.crt");
        let roots = match file.filter(|_| root != Some("system")) {
            _ if root == Some("system") && !checks_name => Err(
                "sslrootcert=system needs sslmode=verify-full, since anyone can get such a certificate",
            )?,
            _ if modes == [Disable] => None,
            Some(file) => Some(certificates(&file)?),
            None if checks_name => Some(rustls_native_certs::load_native_certs().certs),
            None if mode == "verify-ca" => Err("sslmode=verify-ca needs sslrootcert=FILE")?,
            None => None,
        };

        #[allow(deprecated, reason = "ring is in the program already, for HTTPS")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("ring has them")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier {
                roots,
                checks_name,
                algorithms,
            }));
        let config = match address.file("sslcert", ".postgresql/postgresql.crt") {
            None => builder.with_no_client_auth(),
            Some(chain) => {
                let key = address.file("sslkey", ".postgresql/postgresql.key");
                let key = PrivateKeyDer::from_pem_file(key.ok_or("sslcert needs sslkey=FILE")?);
                let key = key.map_err(|cause| format!("sslkey: {cause}"))?;
                let config = builder.with_client_auth_cert(certificates(&chain)?, key);
                config.map_err(|cause| format!("sslcert: {cause}"))?
            }
        };
        Ok(Self { modes, connector: MakeRustlsConnect::new(config) })
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if !found.is_empty() => Ok(found),
        Ok(_) => Err(format!("{} holds no certificate in PEM form", file.display())),
        Err(cause) => Err(format!("{}: {cause}", file.display())),
    }
}

fn contents(certificate: &CertificateDer) -> Result<TbsCertificate, Error> {
    let read = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding);
    Ok(read?.tbs_certificate)
}

/// libpq takes the common name of a certificate without other names, which is what PostgreSQL's
/// manual has people make. A star stands for one part of the host's name.
fn has_common_name(certificate: &TbsCertificate, host: &str) -> bool {
    if certificate.extensions.iter().flatten().any(|it| it.extn_id == ID_CE_SUBJECT_ALT_NAME) {
        return false;
    }
    let mut attributes = certificate.subject.0.iter().flat_map(|names| names.0.iter());
    attributes.find(|it| it.oid == COMMON_NAME).is_some_and(|name| {
        let starred = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
        let mut fitting = starred.as_deref().into_iter().chain([host]);
        fitting.any(|it| it.as_bytes().eq_ignore_ascii_case(name.value.value()))
    })
}

impl Verifier {
    /// rustls's own check refuses a certificate of version 1, which older OpenSSL makes by default.
    fn verify_handshake(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = contents(certificate)?.subject_public_key_info.subject_public_key;
        let of_scheme = self.algorithms.mapping.iter().filter(|(it, _)| *it == signed.scheme);
        let is_valid = of_scheme.flat_map(|(_, algorithms)| *algorithms).any(|algorithm| {
            algorithm.verify_signature(key.raw_bytes(), message, signed.signature()).is_ok()
        });
        is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let certificate = contents(own)?;
        // A self-signed certificate is its own root, which rustls does not allow for.
        if roots.iter().any(|root| root.as_ref() == own.as_ref()) {
            let [from, to] = [certificate.validity.not_before, certificate.validity.not_after]
                .map(|time| time.to_unix_duration().as_secs());
            (from..=to).contains(&now.as_secs()).then_some(()).ok_or(CertificateError::Expired)?;
        } else {
            let (mut store, parsed) = (RootCertStore::empty(), ParsedCertificate::try_from(own)?);
            store.add_parsable_certificates(roots.iter().cloned());
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &store,
                intermediates,
                now,
                algorithms,
            )?;
        }
        if self.checks_name && !has_common_name(&certificate, &host.to_str()) {
            verify_server_name(&ParsedCertificate::try_from(own)?, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verify_handshake(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verify_handshake(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
