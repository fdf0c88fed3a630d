use http::StatusCode;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::body::PREFIX_BYTES;
use super::*;
use crate::shutdown::Shutdown;

struct Hello;

impl Handler for Hello {
    async fn handle(&self, _: Request) -> Response {
        text(StatusCode::OK, "hello")
    }
}

#[tokio::test]
async fn after_an_announcement_a_kept_connection_is_answered_and_then_ended() {
    let (listener, shutdown) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Shutdown::default());
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    tokio::spawn(serve(listener, None, Arc::new(Hello), shutdown.handle()));
    for is_last in [false, true] {
        client.write_all(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n").await.unwrap();
        let mut answer = Vec::new();
        while !answer.ends_with(b"hello\n") {
            answer.push(client.read_u8().await.unwrap());
        }
        assert_eq!(String::from_utf8(answer).unwrap().contains("connection: close"), is_last);
        shutdown.announce();
    }
}

async fn start() -> (std::net::SocketAddr, Shutdown) {
    let (listener, shutdown) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Shutdown::default());
    let address = listener.local_addr().unwrap();
    tokio::spawn(serve(listener, None, Arc::new(Hello), shutdown.handle()));
    (address, shutdown)
}

async fn post(address: std::net::SocketAddr, announced: usize, sent: usize) -> TcpStream {
    let mut client = TcpStream::connect(address).await.unwrap();
    let head = format!("POST / HTTP/1.1\r\nhost: a\r\ncontent-length: {announced}\r\n\r\n");
    drop(client.write_all(&[head.into_bytes(), vec![b' '; sent]].concat()).await);
    client
}

async fn status_of(client: &mut TcpStream) -> String {
    let mut line = [0; 12];
    client.read_exact(&mut line).await.map_or("reset".into(), |_| String::from_utf8_lossy(&line[9..]).into())
}

#[tokio::test]
async fn the_oldest_unfinished_bodies_make_room() {
    for (count, size) in [(400, PREFIX_BYTES), (12, 4 << 20)] {
        let (address, _shutdown) = start().await;
        let mut slow = Vec::new();
        for _ in 0..count {
            slow.push(post(address, size, size - 1).await);
        }
        assert_eq!(status_of(&mut post(address, size, size).await).await, "200");
        let newest = slow.last_mut().unwrap();
        newest.write_all(b" ").await.unwrap();
        assert_eq!(status_of(newest).await, "200");
        assert_ne!(status_of(&mut slow[0]).await, "200");
    }
}

#[tokio::test]
async fn a_body_that_is_announced_as_too_large_is_refused_unread() {
    let (address, _shutdown) = start().await;
    assert_eq!(status_of(&mut post(address, (8 << 20) + 1, 0).await).await, "413");
}
