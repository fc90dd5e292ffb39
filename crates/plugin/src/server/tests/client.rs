//! A server on a real socket, and a client that stands in for the CLI.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::{BufMut, Bytes};
use p521::ecdsa::Signature;
use prost::Message;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::sign::{CertifiedKey, Signer, SigningKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore, SignatureAlgorithm, SignatureScheme};
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;

use crate::server::{Lifetime, Listener, run, socket, tls};
use crate::{Provider, ServeError};

#[derive(Clone)]
pub struct Identity {
    pub certificate: CertificateDer<'static>,
    pub key: Arc<dyn SigningKey>,
}

impl Identity {
    pub fn p256() -> Self {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der()).into();
        Self {
            certificate: made.cert.der().clone(),
            key: rustls::crypto::ring::sign::any_supported_type(&key).unwrap(),
        }
    }

    /// `rcgen` has no P-521 with `ring`, so this writes the least that parses as a certificate.
    pub fn p521() -> Self {
        const SEQUENCE: u8 = 0x30;
        const BITS: u8 = 0x03;
        const VERSION_AND_SERIAL: &[u8] = b"\xa0\x03\x02\x01\x02\x02\x01\x01";
        const ECDSA_SHA512: &[u8] = b"\x30\x0a\x06\x08\x2a\x86\x48\xce\x3d\x04\x03\x04";
        const NO_ISSUER_VALIDITY_OR_SUBJECT: &[u8] = b"\x30\0\x30\0\x30\0";

        let mut secret = [0; 66];
        let random = tls::crypto().secure_random;
        random.fill(&mut secret[1..]).unwrap();
        let key = P521(p521::ecdsa::SigningKey::from_slice(&secret).unwrap());
        let point = key.0.verifying_key().to_sec1_point(false);
        let curve = der(SEQUENCE, &[&rustls::pki_types::alg_id::ECDSA_P521]);
        let key_info = der(SEQUENCE, &[&curve, &der(BITS, &[&[0], point.as_bytes()])]);
        let body = der(
            SEQUENCE,
            &[
                VERSION_AND_SERIAL,
                ECDSA_SHA512,
                NO_ISSUER_VALIDITY_OR_SUBJECT,
                &key_info,
            ],
        );
        let signature = der(BITS, &[&[0], &key.sign(&body).unwrap()]);
        Self {
            certificate: der(SEQUENCE, &[&body, ECDSA_SHA512, &signature]).into(),
            key: Arc::new(key),
        }
    }
}

fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let header = match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, low @ ..0x80] => vec![tag, low],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [header, content].concat()
}

#[derive(Clone, Debug)]
struct P521(p521::ecdsa::SigningKey);

impl SigningKey for P521 {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered
            .contains(&self.scheme())
            .then(|| Box::new(self.clone()) as _)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ECDSA
    }
}

impl Signer for P521 {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let signature: Signature = p521::ecdsa::signature::Signer::sign(&self.0, message);
        Ok(signature.to_der().as_bytes().to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        SignatureScheme::ECDSA_NISTP521_SHA512
    }
}

pub struct Server {
    pub address: String,
    pub task: JoinHandle<Result<(), ServeError>>,
    certificate: CertificateDer<'static>,
}

impl Server {
    pub fn start(provider: impl Provider, client: &Identity) -> Self {
        let pem = pem::encode(&pem::Pem::new("CERTIFICATE", client.certificate.to_vec()));
        let (acceptor, certificate) = tls::acceptor(&pem).unwrap();
        let listener = Listener::open().unwrap();
        let address = listener.address().to_owned();
        Self {
            address,
            certificate,
            task: tokio::spawn(run(provider, listener, acceptor, Lifetime::default())),
        }
    }

    pub async fn connect(&self, identity: Option<Identity>) -> Result<Client> {
        let mut roots = RootCertStore::empty();
        roots.add(self.certificate.clone())?;
        let builder = ClientConfig::builder_with_provider(tls::crypto().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        let config = match identity {
            Some(Identity { certificate, key }) => {
                let resolver = SingleCertAndKey::from(CertifiedKey::new(vec![certificate], key));
                builder.with_client_cert_resolver(Arc::new(resolver))
            }
            None => builder.with_no_client_auth(),
        };
        let stream = socket::Stream::connect(&self.address).await?;
        let stream = TlsConnector::from(Arc::new(config))
            .connect("localhost".try_into()?, stream)
            .await?;
        let (sender, connection) = h2::client::handshake(stream).await?;
        Ok(Client {
            sender,
            connection: tokio::spawn(connection),
        })
    }
}

pub struct Client {
    sender: h2::client::SendRequest<Bytes>,
    pub connection: JoinHandle<Result<(), h2::Error>>,
}

impl Client {
    pub async fn call<T: Message + Default>(
        &self,
        method: &str,
        request: impl Message,
    ) -> Result<T> {
        self.call_path(&format!("tfplugin5.Provider/{method}"), request)
            .await
    }

    pub async fn call_path<T: Message + Default>(
        &self,
        path: &str,
        request: impl Message,
    ) -> Result<T> {
        let head = http::Request::post(format!("https://localhost/{path}"))
            .header("content-type", "application/grpc")
            .body(())?;
        let mut frame = vec![0];
        frame.put_u32(request.encoded_len().try_into()?);
        request.encode(&mut frame)?;
        let (response, mut upload) = self
            .sender
            .clone()
            .ready()
            .await?
            .send_request(head, false)?;
        upload.send_data(frame.into(), true)?;

        let (mut body, mut reply) = (response.await?.into_body(), Vec::new());
        while let Some(chunk) = body.data().await.transpose()? {
            body.flow_control().release_capacity(chunk.len())?;
            reply.extend_from_slice(&chunk);
        }
        Ok(T::decode(
            reply.get(5..).context("the reply holds no message")?,
        )?)
    }
}
