//! A real registry behind a link that breaks, a token service that falters, and a CA of its own.

mod tools {
    use std::net::SocketAddr;
    use std::path::Path;
    use std::sync::atomic::{AtomicU64, Ordering};
    use std::sync::{Arc, Mutex};
    use std::time::Instant;

    use axum::http::{HeaderMap, StatusCode};
    use phasegate_oci::{Digest, Error, Image, Keyring, Mirror, Source, parse_reference, platform};
    use phasegate_testbed::Registry;
    use serde_json::json;
    use tokio::io::{AsyncReadExt, copy};
    use tokio::net::{TcpListener, TcpStream};

    /// About 1 MB that does not compress much.
    fn binary() -> String {
        (0..16_000_u32).map(|index| Digest::of(&index.to_le_bytes()).hex().to_owned()).collect()
    }

    async fn with_image(registry: Registry) -> Registry {
        registry.push("app:1", &phasegate_testbed::Image::default().executable("app", binary())).await.unwrap();
        registry
    }

    async fn fetch(address: SocketAddr, mirror: Mirror, keyring: &Keyring) -> Result<(), Error> {
        let mirrors = [Mirror { prefix: address.to_string(), ..mirror }];
        let source = Source::new(&parse_reference(&format!("{address}/app:1"))?, &mirrors, keyring)?;
        let out = tempfile::NamedTempFile::new().unwrap();
        Image::resolve(source, &platform()).await?.extract(Path::new("/app"), out.path()).await?;
        assert!(std::fs::read_to_string(out.path()).unwrap() == binary());
        Ok(())
    }

    fn plain() -> Mirror {
        Mirror { plain_http: true, ..Mirror::default() }
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn a_download_that_is_cut_again_and_again_resumes() {
        let registry = with_image(Registry::start().await.unwrap()).await;
        let (link, target) = (TcpListener::bind("[::1]:0").await.unwrap(), registry.address());
        let (address, carried) = (link.local_addr().unwrap(), Arc::new(AtomicU64::new(0)));
        let counter = carried.clone();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = link.accept().await {
                let mut server = TcpStream::connect(target).await.unwrap();
                let ((mut asked, mut to_client), (answers, mut to_server)) = (client.split(), server.split());
                let mut answers = answers.take(80_000);
                tokio::select! {
                    _ = copy(&mut asked, &mut to_server) => {}
                    bytes = copy(&mut answers, &mut to_client) => {
                        counter.fetch_add(bytes.unwrap(), Ordering::Relaxed);
                    }
                }
            }
        });
        fetch(address, plain(), &Keyring::default()).await.unwrap();
        assert!((400_000..700_000).contains(&carried.load(Ordering::Relaxed)), "{carried:?}");
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn a_token_service_is_waited_for_as_it_asks_and_is_blamed_by_name() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let realm = format!("http://{}/token", listener.local_addr().unwrap());
        // Taken from the end.
        let refusals = Arc::new(Mutex::new(vec![(429, "2"), (503, "0"), (503, "3600")]));
        let token = move |headers: HeaderMap| async move {
            assert!(headers.get("authorization").is_none());
            let (status, wait) = refusals.lock().unwrap().pop().unwrap_or((200, "0"));
            (StatusCode::from_u16(status).unwrap(), [("retry-after", wait)], r#"{"token": "granted"}"#)
        };
        tokio::spawn(
            axum::serve(listener, axum::Router::new().route("/token", axum::routing::get(token))).into_future(),
        );
        let images = with_image(Registry::start().await.unwrap()).await;
        let registry = images.twin(json!({"auth": {"silly": {"realm": realm, "service": "test"}}})).await.unwrap();

        let error = fetch(registry.address(), plain(), &Keyring::default()).await.unwrap_err().to_string();
        assert!(
            error.ends_with("its token service answers 503 Service Unavailable, and asks for a wait of 3600 s"),
            "{error}"
        );
        let began = Instant::now();
        fetch(registry.address(), plain(), &Keyring::default()).await.unwrap();
        assert!(began.elapsed().as_secs() >= 2);
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn each_login_that_matches_is_tried_and_a_private_ca_is_trusted() {
        let registry = with_image(Registry::start_with_password().await.unwrap()).await;
        let mut keyring = Keyring::default();
        let outdated =
            json!({"auths": {format!("{}/app", registry.address()): {"username": "old", "password": "old"}}});
        keyring.add(outdated.to_string().as_bytes()).unwrap();
        assert!(matches!(fetch(registry.address(), plain(), &keyring).await, Err(Error::Denied { .. })));
        keyring.add(registry.docker_config().as_bytes()).unwrap();
        fetch(registry.address(), plain(), &keyring).await.unwrap();

        let secure =
            registry.twin(json!({"http": {"tls": {"certificate": "server.crt", "key": "server.key"}}})).await.unwrap();
        let error = fetch(secure.address(), Mirror::default(), &keyring).await.unwrap_err().to_string();
        assert!(error.contains("certificate"), "{error}");
        fetch(secure.address(), Mirror { ca: secure.authority().unwrap(), ..Mirror::default() }, &keyring)
            .await
            .unwrap();
    }
}
