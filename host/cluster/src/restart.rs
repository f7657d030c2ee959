//! An API server that has just started answers 403 until it has read its roles. Callers take a 403 for a lasting refusal,
//! and would fail a node or a job for it. So for a moment after an outage, it reaches them as "try again".

use std::sync::Arc;
use std::time::Duration;

use http::{Response, StatusCode};
use hyper_util::client::legacy::Error;
use kube::core::Status;
use parking_lot::Mutex;
use tokio::time::Instant;
use tower::BoxError;

/// A real refusal only comes this much later.
const STARTING_FOR: Duration = Duration::from_secs(5);

/// What one client has seen of its server.
#[derive(Clone, Default)]
pub(crate) struct Restarts(Arc<Mutex<Server>>);

#[derive(Clone, Copy, Default)]
enum Server {
    #[default]
    Up,
    Unreachable,
    BackSince(Instant),
}

impl Restarts {
    pub fn follow<B>(&self, result: Result<Response<B>, Error>) -> Result<Response<B>, BoxError> {
        let response = result.inspect_err(|error| {
            if error.is_connect() {
                *self.0.lock() = Server::Unreachable;
            }
        })?;
        if self.is_starting() && response.status() == StatusCode::FORBIDDEN {
            // Unlike a server error, this code also says that nothing was written.
            let status = Status::failure("the API server is still starting", "TooManyRequests").with_code(429);
            return Err(kube::Error::Api(status.boxed()).into());
        }
        Ok(response)
    }

    /// Takes in that the server has answered.
    fn is_starting(&self) -> bool {
        let mut server = self.0.lock();
        if let Server::Unreachable = *server {
            *server = Server::BackSince(Instant::now());
        }
        matches!(*server, Server::BackSince(time) if time.elapsed() < STARTING_FOR)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use kube::Config;

    use super::*;
    use crate::{client, status_code};

    fn forbid_all(listener: &TcpListener) {
        let body = r#"{"status": "Failure", "code": 403}"#;
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
            let _ = write!(stream, "HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n{body}");
        }
    }

    #[tokio::test]
    async fn a_refusal_counts_except_just_after_an_outage() {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let connect = || client(Config::new(format!("http://{address}").parse().unwrap())).unwrap();
        let (saw_outage, did_not) = (connect(), connect());
        let code = async |client: &kube::Client| status_code(&client.apiserver_version().await.unwrap_err());
        assert_eq!(code(&saw_outage).await, None);

        let listener = TcpListener::bind(address).unwrap();
        std::thread::spawn(move || forbid_all(&listener));
        assert_eq!((code(&saw_outage).await, code(&did_not).await), (Some(429), Some(403)));

        tokio::time::pause();
        tokio::time::advance(STARTING_FOR).await;
        tokio::time::resume();
        assert_eq!(code(&saw_outage).await, Some(403));
    }
}
