//! Two kinds of certificate that kubectl accepts, and rustls by itself does not.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use tower::BoxError;

use crate::profile::Identity;

/// The certificate is only searched for its key, since rustls cannot parse version 1 of X.509.
pub(super) fn present(tls: &mut ClientConfig, identity: &Identity) -> Result<(), BoxError> {
    let chain = CertificateDer::pem_slice_iter(identity.certificate.as_bytes());
    let chain = chain.collect::<Result<Vec<_>, _>>()?;
    let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes())?;
    let key = tls.crypto_provider().key_provider.load_private_key(key)?;
    let pair = chain.first().zip(key.public_key());
    if !pair.is_some_and(|(own, public)| own.windows(public.len()).any(|it| *it == *public)) {
        return Err("the key is not the certificate's".into());
    }
    tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key)));
    Ok(())
}

/// Trusts a server whose certificate one of these has issued, or is one of them.
#[derive(Debug)]
pub(super) struct Authorities {
    certificates: Vec<Vec<u8>>,
    as_issuers: Arc<WebPkiServerVerifier>,
}

impl Authorities {
    pub fn new(tls: &ClientConfig, certificates: &[Vec<u8>]) -> Result<Self, BoxError> {
        let mut roots = RootCertStore::empty();
        for it in certificates {
            roots.add(it[..].into())?;
        }
        Ok(Self {
            certificates: certificates.to_vec(),
            as_issuers: WebPkiServerVerifier::builder_with_provider(
                roots.into(),
                tls.crypto_provider().clone(),
            )
            .build()?,
        })
    }
}

/// webpki checks the dates before either of these. An authority could issue itself any other certificate.
fn lacks_only_an_issuer(error: &CertificateError) -> bool {
    match error {
        CertificateError::Other(it) => {
            it.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
        }
        other => *other == CertificateError::UnknownIssuer,
    }
}

impl ServerCertVerifier for Authorities {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self
            .as_issuers
            .verify_server_cert(own, intermediates, name, ocsp, now)
        {
            Err(Error::InvalidCertificate(error))
                if self.certificates.iter().any(|it| **it == **own)
                    && lacks_only_an_issuer(&error) =>
            {
                verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.as_issuers
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.as_issuers
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.as_issuers.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{
        BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd,
    };

    use super::*;

    fn certificate(is_authority: bool, edit: fn(&mut CertificateParams)) -> Vec<u8> {
        let (key, mut params) = (
            KeyPair::generate().unwrap(),
            CertificateParams::new(["a.test".into()]).unwrap(),
        );
        params.distinguished_name.push(DnType::CommonName, "server");
        edit(&mut params);
        if is_authority {
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            return params.self_signed(&key).unwrap().der().to_vec();
        }
        let issuer = CertifiedIssuer::self_signed(
            CertificateParams::default(),
            KeyPair::generate().unwrap(),
        );
        params
            .signed_by(&key, &issuer.unwrap())
            .unwrap()
            .der()
            .to_vec()
    }

    fn accepts(trusted: &[u8], shown: &[u8], name: &str) -> bool {
        let mut config = kube::Config::new("https://a.test".parse().unwrap());
        config.root_cert = Some(Vec::new());
        let tls = kube::client::ConfigExt::rustls_client_config(&config).unwrap();
        let verifier = Authorities::new(&tls, &[trusted.to_vec()]).unwrap();
        let name = name.try_into().unwrap();
        verifier
            .verify_server_cert(&shown.into(), &[], &name, &[], UnixTime::now())
            .is_ok()
    }

    #[test]
    fn a_servers_own_certificate_must_be_the_same_and_valid_for_its_name_and_today() {
        for is_authority in [false, true] {
            let own = certificate(is_authority, |_| {});
            assert!(accepts(&own, &own, "a.test"));
            assert!(!accepts(&own, &own, "b.test"));
            assert!(!accepts(&own, &certificate(is_authority, |_| {}), "a.test"));
            let expired = certificate(is_authority, |it| it.not_after = date_time_ymd(2000, 1, 1));
            let early = certificate(is_authority, |it| it.not_before = date_time_ymd(3000, 1, 1));
            assert!(!accepts(&expired, &expired, "a.test") && !accepts(&early, &early, "a.test"));
        }
        let for_clients = certificate(false, |it| {
            it.extended_key_usages = vec![rcgen::ExtendedKeyUsagePurpose::ClientAuth]
        });
        assert!(!accepts(&for_clients, &for_clients, "a.test"));
    }
}
