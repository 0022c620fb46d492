//! Stands between etymon and the test's server, to count bytes and to drop a connection.

use std::io::{self, Read, Write};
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

/// Passes on the client's messages, one at a time. The first has no letter before its length.
fn send_requests(
    mut client: &TcpStream,
    mut server: &TcpStream,
    traffic: &Mutex<Traffic>,
) -> io::Result<()> {
    let mut message = vec![0; 4];
    loop {
        client.read_exact(&mut message)?;
        let length = u32::from_be_bytes(*message.last_chunk().unwrap());
        client.take(u64::from(length) - 4).read_to_end(&mut message)?;
        let mut traffic = traffic.lock().unwrap();
        traffic.requests += usize::from(matches!(message[0], b'Q' | b'B'));
        let requests = traffic.requests;
        if let Some((_, arrives)) = traffic.drop_at.take_if(|it| it.0 == requests) {
            client.shutdown(Shutdown::Both)?;
            return server.write_all(&message[..message.len() - usize::from(!arrives)]);
        }
        drop(traffic);
        server.write_all(&message)?;
        message = vec![0; 5];
    }
}

fn serve(mut client: &TcpStream, mut server: &TcpStream, traffic: &Mutex<Traffic>) {
    thread::scope(|scope| {
        scope.spawn(move || {
            _ = send_requests(client, server, traffic);
            _ = server.shutdown(Shutdown::Write);
        });
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = server.read(&mut buffer) {
            traffic.lock().unwrap().downloaded += count;
            _ = client.write_all(&buffer[..count]);
        }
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
