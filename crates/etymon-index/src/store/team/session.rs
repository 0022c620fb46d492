//! Connections to the server, and transactions that are run again when one drops.

use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use etymon_core::{Error, Result, confinement, passwords};
use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::{Client, Config, IsolationLevel, Transaction};

use super::address::Address;
use super::tls::Tls;

/// However many threads there are, so that a cluster of writers leaves the server some.
const CONNECTIONS: usize = 4;
/// Each pause is twice the last. Together they are 25 seconds, in which a server can restart.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const RETRIES: u32 = 8;
/// For a server that is not known to be up, so that a wrong address or a long batch fails quickly.
const FEW_RETRIES: u32 = 2;

/// Begins every transaction. A writer that has vanished must not keep its locks, and pgvector may
/// be in any schema.
pub const SETTINGS: &str = "
    SET LOCAL idle_in_transaction_session_timeout = '2min';
    SET LOCAL jit = off;
    SELECT set_config('search_path', 'etymon, ' || extnamespace::regnamespace, true)
    FROM pg_extension WHERE extname = 'vector'";

pub type Outcome<T> = Result<T, postgres::Error>;

pub struct Session {
    /// The address without its password.
    pub name: PathBuf,
    config: Config,
    tls: Tls,
    clients: [Mutex<Option<Client>>; CONNECTIONS],
    /// Whether the server has answered, and has not been given up since.
    is_up: AtomicBool,
}

struct Failure {
    kind: Kind,
    cause: String,
}

#[derive(PartialEq, Eq)]
enum Kind {
    /// The connection dropped, or the server asks to try again.
    Passing,
    /// It has no room for another connection.
    Full,
    Unreachable,
    /// It may go better with TLS, or without.
    Negotiation,
    Lasting,
}

impl From<postgres::Error> for Failure {
    fn from(error: postgres::Error) -> Self {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        let io = error.source().and_then(|it| it.downcast_ref()).map(io::Error::kind);
        let kind = match (error.code().map(SqlState::code), io) {
            _ if error.is_closed() => Kind::Passing,
            (Some("25P03" | "40001" | "40P01" | "57P01" | "57P02" | "57P03"), _) => Kind::Passing,
            (Some("53300"), _) => Kind::Full,
            (Some(code), _) if code.starts_with("08") => Kind::Passing,
            (Some("28000"), _) | (_, Some(ErrorKind::InvalidData)) => Kind::Negotiation,
            (_, Some(BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)) => {
                Kind::Passing
            }
            (_, Some(_)) => Kind::Unreachable,
            _ => Kind::Lasting,
        };
        let cause = match (error.as_db_error(), error.source()) {
            (Some(said), _) => said.message().to_owned(),
            (None, Some(source)) => format!("{error}: {source}"),
            (None, None) => error.to_string(),
        };
        let remedy = [
            ("password missing", "; give it in PGPASSWORD or ~/.pgpass"),
            (
                "invalid peer certificate",
                "; add `?sslrootcert=FILE` with the certificate that signed it, and use the host's name that it has",
            ),
            ("does not support TLS", "; add `?sslmode=disable` if the network can be trusted"),
            ("\"vector\" is not available", "; install pgvector on the server"),
            (
                "create extension \"vector\"",
                "; have an administrator run `CREATE EXTENSION vector`",
            ),
        ];
        let remedy = remedy.iter().find(|(sign, _)| cause.contains(sign)).map_or("", |it| it.1);
        Self { kind, cause: cause + remedy }
    }
}

fn failure(index: &Path, cause: &str) -> Error {
    Error::new(index, passwords::hide_setting(cause))
}

impl Session {
    /// It connects when it is first used.
    pub fn new(index: &Path, address: &Address) -> Result<Self> {
        Ok(Self {
            name: passwords::hide(&index.to_string_lossy()).into_owned().into(),
            config: address.config().map_err(|it| failure(index, &Failure::from(it).cause))?,
            tls: Tls::new(address).map_err(|cause| failure(index, &cause))?,
            clients: Default::default(),
            is_up: AtomicBool::new(false),
        })
    }

    /// `work` sees the index as it was at one moment. It may be called again.
    pub fn read<T>(&self, mut work: impl FnMut(&mut Transaction) -> Outcome<T>) -> Result<T> {
        self.transact(false, &mut work)
    }

    /// `work` may be called again, even after it took effect: the reply to a commit can be lost.
    pub fn write<T>(&self, mut work: impl FnMut(&mut Transaction) -> Outcome<T>) -> Result<T> {
        confinement::may_write(&self.name)?;
        self.transact(true, &mut work)
    }

    fn transact<T>(
        &self,
        writes: bool,
        work: &mut dyn FnMut(&mut Transaction) -> Outcome<T>,
    ) -> Result<T> {
        let slot = &self.clients[rayon::current_thread_index().unwrap_or(0) % CONNECTIONS];
        let mut slot = slot.lock().expect("a panic ends the run");
        let mut attempt = || {
            let mut client = slot.take().map_or_else(|| self.connect(), Ok)?;
            let level =
                if writes { IsolationLevel::ReadCommitted } else { IsolationLevel::RepeatableRead };
            let mut transaction =
                client.build_transaction().isolation_level(level).read_only(!writes).start()?;
            transaction.batch_execute(SETTINGS)?;
            let result = work(&mut transaction)?;
            transaction.commit()?;
            *slot = Some(client);
            Ok(result)
        };
        let mut retries = 0;
        loop {
            let Failure { kind, cause } = match attempt() {
                Ok(result) => return Ok(result),
                Err(failure) => failure,
            };
            let allowed = match kind {
                Kind::Passing | Kind::Unreachable if self.is_up.load(Relaxed) => RETRIES,
                Kind::Passing => FEW_RETRIES,
                Kind::Full => RETRIES,
                _ => 0,
            };
            if retries >= allowed {
                self.is_up.fetch_and(allowed == 0, Relaxed);
                return Err(failure(&self.name, &cause));
            }
            thread::sleep(FIRST_PAUSE * (1 << retries));
            retries += 1;
        }
    }

    fn connect(&self) -> Result<Client, Failure> {
        let client = match (self.connect_by(self.tls.modes[0]), self.tls.modes.get(1)) {
            (Err(first), Some(&mode)) if first.kind == Kind::Negotiation => self
                .connect_by(mode)
                .map_err(|it| if it.kind == Kind::Negotiation { first } else { it }),
            (result, _) => result,
        };
        self.is_up.fetch_or(client.is_ok(), Relaxed);
        client
    }

    /// On a thread, since the driver's own limit does not cover a server that accepts and is silent.
    fn connect_by(&self, mode: SslMode) -> Result<Client, Failure> {
        let (mut config, connector) = (self.config.clone(), self.tls.connector.clone());
        let hosts = config.get_hosts().len() as u32;
        let limit =
            config.get_connect_timeout().map_or(Duration::MAX, |it| it.saturating_mul(hosts));
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || _ = sender.send(config.ssl_mode(mode).connect(connector)));
        let cause = format!("the server did not answer in {} s", limit.as_secs());
        Ok(receiver
            .recv_timeout(limit)
            .map_err(|_| Failure { kind: Kind::Unreachable, cause })??)
    }
}
