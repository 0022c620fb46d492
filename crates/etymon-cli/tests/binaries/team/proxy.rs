//! Stands between etymon and the test's server, to count bytes and to drop a connection.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Default)]
pub struct Traffic {
    /// How many statements have begun, in either of the protocol's two ways.
    pub requests: usize,
    pub downloaded: usize,
    /// The connection drops at this request, and whether the server still gets it.
    pub drop_at: Option<(usize, bool)>,
}

pub struct Proxy {
    /// Without TLS, so that requests can be told apart.
    pub url: String,
    pub traffic: Arc<Mutex<Traffic>>,
}

/// Passes on what `from` sends, until `goes_on` says that the connection drops.
fn relay(mut from: &TcpStream, mut to: &TcpStream, mut goes_on: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; 1 << 20];
    while let Ok(count @ 1..) = from.read(&mut buffer)
        && goes_on(&buffer[..count])
        && to.write_all(&buffer[..count]).is_ok()
    {}
    _ = to.shutdown(Shutdown::Write);
}

fn serve(client: &TcpStream, mut server: &TcpStream, traffic: &Mutex<Traffic>) {
    let request = move |bytes: &[u8]| {
        let mut traffic = traffic.lock().unwrap();
        traffic.requests += usize::from(matches!(bytes, [b'Q' | b'B', 0, ..]));
        let requests = traffic.requests;
        let Some((_, arrives)) = traffic.drop_at.take_if(|it| it.0 == requests) else {
            return true;
        };
        _ = client.shutdown(Shutdown::Both);
        _ = server.write_all(if arrives { bytes } else { &bytes[..bytes.len() / 2] });
        false
    };
    let reply = |bytes: &[u8]| {
        traffic.lock().unwrap().downloaded += bytes.len();
        true
    };
    thread::scope(|scope| {
        scope.spawn(|| relay(server, client, reply));
        relay(client, server, request);
    });
}

impl Proxy {
    pub fn to(url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let target = format!("127.0.0.1:{}", super::parts(url)[1]);
        let url =
            url.replace(&target, &listener.local_addr().unwrap().to_string()) + "?sslmode=disable";
        let proxy = Self { url, traffic: Arc::default() };
        let traffic = proxy.traffic.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, traffic) = (TcpStream::connect(&target).unwrap(), traffic.clone());
                [&client, &server].iter().for_each(|it| it.set_nodelay(true).unwrap());
                thread::spawn(move || serve(&client, &server, &traffic));
            }
        });
        proxy
    }

    /// What passed while `work` ran.
    pub fn watch(&self, drop_at: Option<(usize, bool)>, work: impl FnOnce()) -> Traffic {
        *self.traffic.lock().unwrap() = Traffic { drop_at, ..Traffic::default() };
        work();
        std::mem::take(&mut self.traffic.lock().unwrap())
    }
}
