//! Certificates for servers and clients.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, IsCa,
};

use crate::unique;

/// A certificate and its private key.
#[derive(Clone)]
pub struct KeyPair {
    /// The certificate, as PEM.
    pub certificate: String,
    /// The key, as PEM.
    pub key: String,
}

/// A certificate authority.
pub struct Authority(CertifiedIssuer<'static, rcgen::KeyPair>);

impl Authority {
    /// An authority that nobody trusts yet.
    pub fn new() -> Result<Self> {
        let mut params = named(&unique("testbed-ca"), &[])?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self(CertifiedIssuer::self_signed(params, new_key()?)?))
    }

    /// Its certificate, as PEM.
    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// Its certificate as a `caBundle` or as `certificate-authority-data`.
    pub fn bundle(&self) -> String {
        BASE64_STANDARD.encode(self.pem())
    }

    /// A serving certificate for these host names and addresses.
    pub fn server(&self, hosts: &[&str]) -> Result<KeyPair> {
        self.sign(&named("server", hosts)?)
    }

    /// A client certificate. The group `system:masters` has every right.
    pub fn client(&self, user: &str, group: &str) -> Result<KeyPair> {
        let mut params = named(user, &[])?;
        params
            .distinguished_name
            .push(DnType::OrganizationName, group);
        self.sign(&params)
    }

    /// The same certificate in version 1 of X.509, as `openssl x509 -req` and MicroK8s issue them.
    pub fn as_version_1(&self, pair: &KeyPair) -> Result<KeyPair> {
        let parts =
            |der: &[u8]| yasna::parse_der(der, |it| it.collect_sequence_of(|it| it.read_der()));
        let sequence = |parts: &[Vec<u8>]| {
            yasna::construct_der(|it| {
                it.write_sequence(|it| parts.iter().for_each(|part| it.next().write_der(part)))
            })
        };
        let whole = parts(pem::parse(&pair.certificate)?.contents())?;
        // From the serial number to the public key: no version, and no extensions.
        let signed = sequence(&parts(&whole[0])?[1..7]);
        let bits = rcgen::SigningKey::sign(self.0.key(), &signed)?;
        let signature = yasna::construct_der(|it| it.write_bitvec_bytes(&bits, bits.len() * 8));
        let der = sequence(&[signed, whole[1].clone(), signature]);
        Ok(KeyPair {
            certificate: pem::encode(&pem::Pem::new("CERTIFICATE", der)),
            key: pair.key.clone(),
        })
    }

    /// A certificate with any parameters, such as an early expiry.
    pub fn sign(&self, params: &CertificateParams) -> Result<KeyPair> {
        let key = new_key()?;
        Ok(KeyPair {
            certificate: params.signed_by(&key, &self.0)?.pem(),
            key: key.serialize_pem(),
        })
    }
}

fn named(name: &str, hosts: &[&str]) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(
        hosts
            .iter()
            .map(|host| host.to_string())
            .collect::<Vec<_>>(),
    )?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    Ok(params)
}

/// rcgen's default, P-384, is far slower to check than the keys that real clusters have.
pub(crate) fn new_key() -> Result<rcgen::KeyPair> {
    Ok(rcgen::KeyPair::generate_for(
        &rcgen::PKCS_ECDSA_P256_SHA256,
    )?)
}
