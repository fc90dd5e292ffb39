//! An AWS account in moto, on loopback.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};

use crate::support::*;

/// The example's default.
pub const REGION: &str = "us-east-2";

/// All the AWS configuration that any process gets. The keys are made up.
const ENVIRONMENT: [(&str, &str); 4] = [
    ("AWS_ACCESS_KEY_ID", "made-up"),
    ("AWS_SECRET_ACCESS_KEY", "made-up"),
    ("AWS_DEFAULT_REGION", REGION),
    ("AWS_EC2_METADATA_DISABLED", "true"),
];

/// The server stops with the last clone.
#[derive(Clone)]
pub struct Moto {
    address: SocketAddr,
    _server: Arc<Mutex<Running>>,
}

impl Moto {
    /// Every EKS cluster in it has the endpoint of `cluster`, and `listener` hears of each change to one.
    pub fn start(cluster: &Cluster, listener: &HttpsServer) -> Result<Self> {
        let folder = repository().join("tests/eks");
        let python = real::python(&folder.join("requirements.txt"))?.join("bin/python");
        let settings = json!({
            "endpoint": cluster.url(),
            "ca_bundle": cluster.authority().bundle(),
            "ca_pem": cluster.authority().pem(),
            "listener": format!("https://{}", listener.address()),
        });
        let server = without_real_keys(Invocation::of(python))
            .arg("-B")
            .arg(folder.join("server/serve.py"))
            .arg(settings.to_string())
            .env("MOTO_IAM_LOAD_MANAGED_POLICIES", "true");
        let mut server = server.spawn()?;
        eventually("moto listens or exits", || {
            Ok(server.output()?.stdout.ends_with('\n') || !server.is_running()?)
        })?;
        let output = server.output()?;
        let port = output.stdout.trim().parse().context(output)?;
        Ok(Self {
            address: (Ipv4Addr::LOCALHOST, port).into(),
            _server: Arc::new(Mutex::new(server)),
        })
    }

    /// Sends a command's calls to every AWS service here.
    pub fn serve(&self, command: Invocation) -> Invocation {
        without_real_keys(command).env("AWS_ENDPOINT_URL", self.url())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Calls `service.operation`, as boto3 spells it and its arguments.
    pub fn call(&self, operation: &str, arguments: Value) -> Result<Value> {
        let (path, body) = (operation.replace('.', "/"), arguments.to_string());
        let mut stream = TcpStream::connect(self.address)?;
        stream.set_read_timeout(Some(seconds(90)))?;
        let head = format!(
            "POST /call/{path} HTTP/1.0\r\nContent-Length: {}",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer)?;
        let (head, body) = answer.split_once("\r\n\r\n").context("no answer")?;
        ensure!(head.split(' ').nth(1) == Some("200"), "{operation}: {body}");
        Ok(serde_json::from_str(body)?)
    }

    /// [`Moto::call`], for the string at `pointer` in the answer.
    pub fn text(&self, operation: &str, arguments: Value, pointer: &str) -> Result<String> {
        let answer = self.call(operation, arguments)?;
        ensure!(!answer.text(pointer).is_empty(), "no {pointer} in {answer}");
        Ok(answer.text(pointer).to_owned())
    }

    /// [`Moto::call`], for the list at `pointer` in the answer.
    pub fn list(&self, operation: &str, arguments: Value, pointer: &str) -> Result<Vec<Value>> {
        let answer = self.call(operation, arguments)?;
        let list = answer.pointer(pointer).and_then(Value::as_array).cloned();
        list.with_context(|| format!("no {pointer} in {answer}"))
    }
}

fn without_real_keys(command: Invocation) -> Invocation {
    let set = |command: Invocation, (name, value)| command.env(name, value);
    ENVIRONMENT.into_iter().fold(command, set)
}

/// Tags, as most of AWS takes them.
pub fn tags(pairs: &[(&str, &str)]) -> Value {
    let tag = |(key, value): &(&str, &str)| json!({ "Key": key, "Value": value });
    pairs.iter().map(tag).collect()
}
