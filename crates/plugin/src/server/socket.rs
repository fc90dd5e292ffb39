//! Where the CLI connects: a unix socket in a private folder, or loopback TCP on Windows.

pub(super) use platform::{Listener, NETWORK, Stream};

#[cfg(unix)]
mod platform {
    use std::fs::Permissions;
    use std::io;
    use std::os::unix::fs::PermissionsExt;
    use std::path::{Path, PathBuf};

    use tempfile::TempDir;
    use tokio::net::UnixListener;
    pub use tokio::net::UnixStream as Stream;

    pub const NETWORK: &str = "unix";

    /// Dropping it removes the folder.
    pub struct Listener {
        socket: UnixListener,
        address: String,
        _folder: TempDir,
    }

    impl Listener {
        pub fn open() -> io::Result<Self> {
            let chosen =
                std::env::var_os("PLUGIN_UNIX_SOCKET_DIR").filter(|folder| !folder.is_empty());
            Self::open_near(&chosen.map_or_else(std::env::temp_dir, PathBuf::from))
        }

        /// Falls back to `/tmp`, because a socket's path holds only about 100 bytes.
        fn open_near(parent: &Path) -> io::Result<Self> {
            Self::open_in(parent)
                .or_else(|error| Self::open_in(Path::new("/tmp")).map_err(|_| error))
        }

        fn open_in(parent: &Path) -> io::Result<Self> {
            let folder = tempfile::Builder::new()
                .prefix("plugin-")
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(parent)?;
            let path = folder.path().join("socket");
            let address = path
                .to_str()
                .filter(|path| !path.contains(['|', '\n']))
                .ok_or_else(|| {
                    io::Error::other("the handshake line cannot carry the socket's path")
                })?;
            Ok(Self {
                socket: UnixListener::bind(address)?,
                address: address.to_owned(),
                _folder: folder,
            })
        }

        pub fn address(&self) -> &str {
            &self.address
        }

        pub async fn accept(&self) -> io::Result<Stream> {
            Ok(self.socket.accept().await?.0)
        }
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[tokio::test]
        async fn the_folder_is_private_and_removed() {
            let parent = tempfile::tempdir_in("/tmp").unwrap();
            let listener = Listener::open_near(parent.path()).unwrap();
            let folder = Path::new(listener.address()).parent().unwrap().to_owned();
            assert_eq!(folder.parent(), Some(parent.path()));
            assert_eq!(
                folder.metadata().unwrap().permissions().mode() & 0o777,
                0o700
            );
            drop(listener);
            assert!(!folder.exists());
        }

        #[tokio::test]
        async fn an_unusable_folder_is_passed_over() {
            for name in ["long".repeat(40), "a|b".to_owned()] {
                let parent = tempfile::Builder::new().prefix(&name).tempdir().unwrap();
                let listener = Listener::open_near(parent.path()).unwrap();
                Stream::connect(listener.address()).await.unwrap();
                assert_eq!(parent.path().read_dir().unwrap().count(), 0);
            }
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io;
    use std::net::Ipv4Addr;

    use tokio::net::TcpListener;
    pub use tokio::net::TcpStream as Stream;

    pub const NETWORK: &str = "tcp";

    pub struct Listener {
        socket: TcpListener,
        address: String,
    }

    impl Listener {
        pub fn open() -> io::Result<Self> {
            let socket = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            socket.set_nonblocking(true)?;
            let address = socket.local_addr()?.to_string();
            Ok(Self {
                socket: TcpListener::from_std(socket)?,
                address,
            })
        }

        pub fn address(&self) -> &str {
            &self.address
        }

        pub async fn accept(&self) -> io::Result<Stream> {
            let (stream, _) = self.socket.accept().await?;
            stream.set_nodelay(true)?;
            Ok(stream)
        }
    }
}
