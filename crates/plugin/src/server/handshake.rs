//! How the CLI and the provider recognise each other.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::ServeError;

const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const GO_PLUGIN_VERSION: &str = "1";
const PROTOCOL: &str = "5";

/// Whether Terraform or OpenTofu started this process, and not a person.
pub fn launched_by_cli() -> bool {
    std::env::var_os("TF_PLUGIN_MAGIC_COOKIE").is_some_and(|cookie| cookie == COOKIE)
}

/// A CLI that lists no versions judges ours from the handshake line.
pub(super) fn check_protocol(offered: &str) -> Result<(), ServeError> {
    if offered.is_empty() || offered.split(',').any(|version| version.trim() == PROTOCOL) {
        Ok(())
    } else {
        Err(ServeError::Protocol(offered.to_owned()))
    }
}

pub(super) fn line(network: &str, address: &str, certificate: &[u8]) -> String {
    let certificate = STANDARD_NO_PAD.encode(certificate);
    format!("{GO_PLUGIN_VERSION}|{PROTOCOL}|{network}|{address}|grpc|{certificate}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn needs_protocol_5() {
        for (offered, accepted) in [
            ("5", true),
            ("6,5", true),
            ("", true),
            ("6", false),
            ("4,55", false),
        ] {
            assert_eq!(check_protocol(offered).is_ok(), accepted, "{offered}");
        }
    }

    #[test]
    fn the_certificate_is_not_padded() {
        assert_eq!(line("unix", "/tmp/s", b"a"), "1|5|unix|/tmp/s|grpc|YQ");
    }
}
