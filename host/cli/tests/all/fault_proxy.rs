//! The testbed's fault proxy, between a plain client and the real API server.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::{ListParams, ObjectMeta, PostParams, WatchEvent, WatchParams};
use kube::{Api, ResourceExt};
use phasegate_cluster::{Connection, status_code};
use phasegate_testbed::proxy::{Fault, FaultProxy, Match, Verb};

use crate::harness::{Rig, Setup, eventually};

type Events = BoxStream<'static, kube::Result<WatchEvent<ConfigMap>>>;

struct Scene {
    rig: Rig,
    /// Through the proxy.
    api: Api<ConfigMap>,
}

#[tokio::test]
async fn the_proxy_injects_each_fault_into_requests_and_watches() {
    let rig = Rig::with(Setup { proxy: true, ..Setup::default() }).await;
    let kubeconfig = rig.proxy().kubeconfig(&rig.cluster, rig.cluster.kubeconfig()).unwrap();
    let scene = Scene { api: Api::default_namespaced(Connection::to(kubeconfig).client().await.unwrap()), rig };
    scene.a_client_keeps_its_identity().await;
    scene.a_refused_write_never_reaches_the_server().await;
    scene.a_write_whose_reply_is_lost_has_happened().await;
    scene.the_nth_write_can_be_held_after_it_has_happened().await;
    scene.a_delayed_write_lands_after_its_client_gave_up().await;
    scene.events_can_be_delayed_held_and_lost().await;
    scene.a_mute_proxy_answers_nothing_until_it_is_released().await;
}

impl Scene {
    fn proxy(&self) -> &FaultProxy {
        self.rig.proxy()
    }

    async fn create(&self, name: &str) -> kube::Result<ConfigMap> {
        let metadata = ObjectMeta { name: Some(name.into()), ..ObjectMeta::default() };
        self.api.create(&PostParams::default(), &ConfigMap { metadata, ..ConfigMap::default() }).await
    }

    async fn exists(&self, name: &str) -> bool {
        !self.rig.get("ConfigMap", name).await.is_null()
    }

    /// The API server's answers to the creates of this name.
    fn logged(&self, name: &str) -> Vec<Option<u16>> {
        self.proxy()
            .writes()
            .iter()
            .filter(|write| write.body["metadata"]["name"] == name)
            .map(|write| write.code)
            .collect()
    }

    async fn watch(&self) -> Events {
        let version = self.api.list(&ListParams::default()).await.unwrap().metadata.resource_version.unwrap();
        self.api.watch(&WatchParams::default(), &version).await.unwrap().boxed()
    }

    async fn a_client_keeps_its_identity(&self) {
        self.rig.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: visitor}}").await;
        let direct = self.rig.cluster.kubeconfig_for("default", "visitor").await.unwrap();
        let client = Connection::to(self.proxy().kubeconfig(&self.rig.cluster, &direct).unwrap()).client().await;
        let refusal = Api::<Secret>::default_namespaced(client.unwrap()).get("any").await.unwrap_err();
        assert!(refusal.to_string().contains("system:serviceaccount:default:visitor"), "{refusal}");
    }

    async fn a_refused_write_never_reaches_the_server(&self) {
        for code in [409, 429, 500] {
            let _rule = self.proxy().inject(Match::writes(), Fault::Answer(code));
            assert_eq!(status_code(&self.create("refused").await.unwrap_err()), Some(code));
            assert!(self.api.get_opt("refused").await.unwrap().is_none(), "reads pass");
        }
        let _other = self.proxy().inject(Match::all().of("leases"), Fault::Disconnect);
        let _once = self.proxy().inject(Match::writes().of("configmaps").first(1), Fault::Disconnect);
        assert_eq!(status_code(&self.create("refused").await.unwrap_err()), None);
        self.create("refused").await.unwrap();
        assert_eq!(self.logged("refused"), [None, None, None, None, Some(201)]);
    }

    async fn a_write_whose_reply_is_lost_has_happened(&self) {
        let calls = Arc::new(AtomicUsize::new(0));
        let counter = calls.clone();
        let call_back = Fault::CallBack(Arc::new(move || _ = counter.fetch_add(1, Ordering::SeqCst)));
        for (name, fault) in [("lost", Fault::LoseReply), ("called", call_back)] {
            let rule = self.proxy().inject(Match::verb(Verb::Create), fault);
            assert_eq!(status_code(&self.create(name).await.unwrap_err()), None);
            assert_eq!((self.exists(name).await, self.logged(name), rule.hits()), (true, vec![Some(201)], 1));
        }
        assert_eq!(calls.load(Ordering::SeqCst), 1);
    }

    async fn the_nth_write_can_be_held_after_it_has_happened(&self) {
        let rule = self.proxy().inject(Match::writes().nth(2), Fault::HoldReply);
        self.create("first").await.unwrap();
        let mut second = Box::pin(self.create("second"));
        tokio::select! {
            reply = &mut second => panic!("the reply was not held: {reply:?}"),
            () = rule.hit() => assert!(self.exists("second").await),
        }
        self.create("third").await.unwrap();
        assert!((&mut second).now_or_never().is_none());
        drop(rule);
        second.await.unwrap();
    }

    async fn a_delayed_write_lands_after_its_client_gave_up(&self) {
        let (start, delay) = (Instant::now(), Duration::from_millis(500));
        let rule = self.proxy().inject(Match::writes(), Fault::Delay(delay));
        tokio::select! {
            reply = self.create("late") => panic!("the write was not delayed: {reply:?}"),
            () = rule.hit() => {}
        }
        eventually("the late write", async || self.exists("late").await).await;
        assert!(start.elapsed() >= delay);
    }

    async fn events_can_be_delayed_held_and_lost(&self) {
        let (mut events, delay) = (self.watch().await, Duration::from_millis(300));
        let (start, rule) = (Instant::now(), self.proxy().inject(Match::all(), Fault::DelayEvents(delay)));
        self.create("slow").await.unwrap();
        assert_eq!((next(&mut events).await.as_str(), rule.hits()), ("slow", 1));
        assert!(start.elapsed() >= delay);
        drop(rule);

        let rule = self.proxy().inject(Match::all().of("configmaps"), Fault::HoldEvents);
        self.create("missed").await.unwrap();
        rule.hit().await;
        self.proxy().drop_watches(Match::all().of("secrets"));
        self.proxy().expire_watches(Match::all().of("configmaps"));
        assert_eq!([next(&mut events).await, next(&mut events).await], ["410", "end"]);
        drop(rule);

        let mut events = self.watch().await;
        self.proxy().drop_watches(Match::all());
        let after_drop = next(&mut events).await;
        assert!(["broken", "end"].contains(&after_drop.as_str()), "{after_drop}");
    }

    async fn a_mute_proxy_answers_nothing_until_it_is_released(&self) {
        let mut events = self.watch().await;
        let rules = self.proxy().mute();
        self.rig.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: direct}}").await;
        let mut write = Box::pin(self.create("muted"));
        tokio::select! {
            reply = &mut write => panic!("a mute proxy answered: {reply:?}"),
            event = next(&mut events) => panic!("a mute proxy delivered {event}"),
            _ = futures::future::join_all(rules.iter().map(|rule| rule.hit())) => assert!(!self.exists("muted").await),
        }
        drop(rules);
        write.await.unwrap();
        assert_eq!([next(&mut events).await, next(&mut events).await], ["direct", "muted"]);
    }
}

/// The name of the next object that is added, or how the watch ends.
async fn next(events: &mut Events) -> String {
    loop {
        return match tokio::time::timeout(Duration::from_secs(60), events.next()).await.expect("an event") {
            Some(Ok(WatchEvent::Added(object))) => object.name_any(),
            Some(Ok(WatchEvent::Error(status))) => status.code.to_string(),
            Some(Ok(_)) => continue,
            Some(Err(_)) => "broken".into(),
            None => "end".into(),
        };
    }
}
