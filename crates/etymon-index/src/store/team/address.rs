//! Reads a database's address as libpq does, with its variables and its password file.
//!
//! No error quotes the address, since one mistake in it can put a password in any part.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use percent_encoding::percent_decode_str;
use postgres::Config;

const SCHEMES: [&str; 2] = ["postgres://", "postgresql://"];
/// Each parameter, the variable that stands in for it, and its default.
const PARAMETERS: [(&str, &str, &str); 20] = [
    ("host", "PGHOST", ""),
    ("hostaddr", "PGHOSTADDR", ""),
    ("port", "PGPORT", "5432"),
    ("dbname", "PGDATABASE", ""),
    ("user", "PGUSER", ""),
    ("password", "PGPASSWORD", ""),
    ("passfile", "PGPASSFILE", ""),
    ("sslmode", "PGSSLMODE", ""),
    ("sslrootcert", "PGSSLROOTCERT", ""),
    ("sslcert", "PGSSLCERT", ""),
    ("sslkey", "PGSSLKEY", ""),
    ("channel_binding", "PGCHANNELBINDING", ""),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", ""),
    ("options", "PGOPTIONS", ""),
    ("application_name", "PGAPPNAME", "etymon"),
    ("connect_timeout", "PGCONNECT_TIMEOUT", "10"),
    // With these, a connection that has gone silent is given up in about a minute.
    ("keepalives_idle", "", "30"),
    ("keepalives_interval", "", "10"),
    ("keepalives_retries", "", "3"),
    ("tcp_user_timeout", "", "60000"),
];
const ESCAPE: &str = "in a password, write @ as %40, / as %2F, ? as %3F, & as %26 and % as %25";

/// Whether an index is named by a database's address, and not by a folder.
pub fn is_database(index: &Path) -> bool {
    SCHEMES.iter().any(|scheme| index.as_os_str().as_encoded_bytes().starts_with(scheme.as_bytes()))
}

/// It has no `Debug`, since it holds the password. An error is the cause alone, here and below.
pub struct Address(BTreeMap<&'static str, String>);

fn malformed(what: &str) -> String {
    format!("{what}; {ESCAPE}, or give it in PGPASSWORD")
}

impl Address {
    pub fn read(index: &Path) -> Result<Self, String> {
        let text = index.to_str().ok_or("is not UTF-8")?;
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        if database.contains(['@', '&', '=']) || hosts.contains(['&', '=']) {
            return Err(malformed(
                "is not of the form postgres://USER@HOST:PORT/DATABASE?KEY=VALUE",
            ));
        }
        let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let ports = if ports.bytes().all(|it| it == b',') { "" } else { &ports };

        let mut address = Self(BTreeMap::new());
        for (key, variable, default) in PARAMETERS {
            let value = (!variable.is_empty()).then(|| env::var(variable).ok()).flatten();
            address.set(key, default);
            address.set(key, &value.unwrap_or_default());
        }
        let parts = [("user", user), ("password", password), ("host", &hosts), ("port", ports)];
        let settings = query.split('&').filter(|it| !it.is_empty());
        let settings = settings.map(|it| it.split_once('=').unwrap_or_default());
        for (key, value) in parts.into_iter().chain([("dbname", database)]).chain(settings) {
            let keys = PARAMETERS.map(|(key, ..)| key);
            let unknown =
                || malformed(&format!("has a parameter that is none of {}", keys.join(", ")));
            let key = keys.into_iter().find(|&known| known == key).ok_or_else(unknown)?;
            let value = percent_decode_str(value).decode_utf8();
            address.set(key, &value.map_err(|_| malformed("has an escape that is not UTF-8"))?);
        }
        if address.list("port").any(|port| !port.is_empty() && port.parse::<u16>().is_err()) {
            return Err(malformed("has a port that is not a number"));
        }
        let host =
            address.get("host").or(address.get("hostaddr")).unwrap_or(usual_host()).to_owned();
        address.set("host", &host);
        if address.get("password").is_none() {
            address.set("password", &address.password_from_file().unwrap_or_default());
        }
        Ok(address)
    }

    /// An empty value is none.
    fn set(&mut self, key: &'static str, value: &str) {
        self.0.extend((!value.is_empty()).then(|| (key, value.to_owned())));
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.get(key).into_iter().flat_map(|list| list.split(','))
    }

    /// The file that `key` names, or else the one in its usual place, if that exists.
    pub fn file(&self, key: &str, in_home: &str) -> Option<PathBuf> {
        let usual = || env::home_dir().map(|home| home.join(in_home)).filter(|it| it.exists());
        self.get(key).map(PathBuf::from).or_else(usual)
    }

    pub fn is_socket(&self) -> bool {
        self.get("hostaddr").is_none() && self.list("host").all(|host| host.starts_with('/'))
    }

    /// Whether the connection cannot leave this machine.
    pub fn is_local(&self) -> bool {
        let is_loopback = |host: &str| host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        let mut hosts = self.list("host").chain(self.list("hostaddr"));
        hosts.all(|host| host.starts_with('/') || host == "localhost" || is_loopback(host))
    }

    /// Tells this database from others, with nothing secret.
    pub fn identity(&self) -> String {
        ["host", "hostaddr", "port", "dbname", "user"]
            .map(|it| self.get(it).unwrap_or(""))
            .join(" ")
    }

    /// All but how TLS is used.
    pub fn config(&self) -> Result<Config, postgres::Error> {
        let settings =
            self.0.iter().filter(|(key, _)| !key.starts_with("ssl") && **key != "passfile");
        let quoted = |(key, value): (&&str, &String)| {
            format!("{key}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"))
        };
        settings.map(quoted).collect::<String>().parse()
    }

    /// From the first line `HOST:PORT:DATABASE:USER:PASSWORD` that fits, where `*` fits anything.
    fn password_from_file(&self) -> Option<String> {
        let file = self.file("passfile", ".pgpass")?;
        #[cfg(unix)] // As in libpq, a file that others may read does not count.
        if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
            return None;
        }
        let user = self.get("user").map(str::to_owned).or(env::var("USER").ok())?;
        let host = if self.is_socket() { "localhost" } else { self.list("host").next()? };
        let wanted = [host, self.list("port").next()?, self.get("dbname").unwrap_or(&user), &user];
        let fits = |fields: &Vec<String>| {
            fields.len() > 4
                && wanted.iter().zip(fields).all(|(it, field)| field == "*" || field == it)
        };
        fs::read_to_string(file)
            .ok()?
            .lines()
            .map(fields)
            .find(fits)
            .map(|mut it| it.swap_remove(4))
    }
}

/// Where Linux distributions have the server's socket, or else PostgreSQL's own default.
fn usual_host() -> &'static str {
    let sockets = ["/var/run/postgresql", "/tmp"].into_iter();
    sockets.filter(|_| cfg!(unix)).find(|it| Path::new(it).is_dir()).unwrap_or("localhost")
}

fn host_and_port(text: &str) -> (&str, &str) {
    match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, port)) => (host, port.trim_start_matches(':')),
        None => text.split_once(':').unwrap_or((text, "")),
    }
}

/// The parts of a line between its colons. A backslash keeps the next character as it is.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}
