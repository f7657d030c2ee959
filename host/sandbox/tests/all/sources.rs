//! What a plugin can fetch, and how a fetch is recorded.

use phasegate_api::Source;
use phasegate_contract::{JobKind, Kind, Passage, SourceReply, SourceRequest};

use super::*;

/// Gives one reply to every request, and counts them.
struct Server(SourceReply, Mutex<usize>);

impl Reads for Server {
    fn get(&self, _: &Scope, _: Option<&str>, _: &str) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(None)
    }

    fn list(&self, _: &Scope, _: Option<&str>, _: &LabelSelector, _: &FieldSelector) -> Result<Listed, Unavailable> {
        Ok(Box::new(std::iter::empty()))
    }

    fn progress(&self) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(None)
    }

    fn fetch(&self, _: &str, _: &Source, _: &SourceRequest) -> SourceReply {
        *self.1.lock() += 1;
        self.0.clone()
    }
}

/// The call, and how many requests got out of the sandbox.
async fn fetch(source: &str, path: &str, reply: SourceReply) -> (Call<Passage>, usize) {
    let base = "{appliesTo: ['*'], sources: {shop: {url: 'http://shop.example/api'}}, limits: {readBytes: 1Ki}}";
    let config = config(base, &json!({"settings": {"fetch": [source, path]}}).to_string());
    let guard = Plugin::load("guard", compile(faulty_guard_bytes().await).await, config).await.unwrap();
    let (server, kind) = (Arc::new(Server(reply, Mutex::default())), JobKind::new(Kind::new("a.example/v1", "Job")));
    let env = Env { reads: server.clone(), now: Timestamp::UNIX_EPOCH, kind: kind.into() };
    let call = guard.can_downstream_phase(&env, job(json!({})).to_string().into()).await;
    (call, *server.1.lock())
}

fn answered(body: &str) -> SourceReply {
    SourceReply::Answered { status: 404, body: body.into(), age: phasegate_contract::Duration::from_millis(1500) }
}

#[tokio::test]
async fn a_request_outside_the_sources_ends_the_call_and_goes_nowhere() {
    for (source, path, words) in [("bank", "/", "has no such source"), ("shop", "a/../../b", "would leave the source")]
    {
        let (call, sent) = fetch(source, path, SourceReply::Pending).await;
        assert_fails(call.result, "denied", words);
        assert_eq!(sent, 0);
    }
    assert_fails(fetch("shop", "/", answered(&"x".repeat(1024))).await.0.result, "limit", "limits.readBytes");
}

#[tokio::test]
async fn every_sort_of_reply_reaches_the_plugin_and_is_replayed_without_the_source() {
    let (component, bare) = (compile(faulty_guard_bytes().await).await, config("appliesTo: ['*']", "{}"));
    for reply in [SourceReply::Pending, SourceReply::Failed("it is down".into()), answered("{ \"é\": 1.0 }\n")] {
        let (Call { result, record }, _) = fetch("shop", "/orders", reply.clone()).await;
        assert_eq!(result, Ok(Passage::closed(format!("{reply:?}"))));
        let saved = yaml::to_string(&record.to_case(&[]));
        assert!(!saved.contains("shop.example"), "{saved}");
        let report = yaml::one::<phasegate_sandbox::case::Case>(&saved).unwrap().run(&component, &bare).await.unwrap();
        assert!(report.mismatch.is_none(), "{report:?}");
    }
}

#[tokio::test]
async fn a_whole_url_is_fetched_only_if_a_source_has_it() {
    for (url, requests) in [
        ("http://shop.example/api/stable", 1),
        ("http://shop.example/apis", 0),
        ("http://shop.example/api/../admin", 0),
        ("http://shop.example.org/api", 0),
        ("http://me@shop.example/api", 0),
        ("stable", 0),
    ] {
        let (call, sent) = fetch("", url, SourceReply::Pending).await;
        assert_eq!((call.result.is_ok(), sent), (true, requests), "{url}");
    }
}
