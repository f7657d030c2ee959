//! Fills a standby's registry with what the leader runs, as each PluginStatus tells it. It writes nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use phasegate_api::{PluginState, PluginStatus};
use phasegate_cluster::{Backoff, Filter, Interest, kind_of, scope};
use phasegate_sandbox::{Plugin, Scope};
use tokio::time::Instant;

use super::LoadFailure;
use super::live::{intended_config, load_live, why_not_running};
use super::report::stored_state;
use crate::clock::until;
use crate::host::Host;

const MAX_RETRY_BACKOFF: Duration = Duration::from_secs(30);

/// It never ends. `compiled` has the last version that loaded of each plugin, and `caught_up` is called whenever every
/// plugin has been tried.
pub async fn follow_leader(host: &Host, compiled: &mut HashMap<String, Arc<Plugin>>, caught_up: impl Fn()) {
    let statuses =
        host.cache.store(&Scope { namespace: Some(host.namespace.clone()), ..scope(kind_of::<PluginStatus>()) });
    statuses.synced().await;
    // By plugin, the state that the registry follows. `None` if it has to be tried again.
    let mut followed = HashMap::<String, Option<PluginState>>::new();
    let mut backoff = Backoff::up_to(MAX_RETRY_BACKOFF);
    loop {
        let interest = Interest::new();
        let listed = statuses.list(&Filter::default(), &interest).unwrap_or_else(|_| statuses.all());
        for (gone, _) in followed.extract_if(|name, _| listed.iter().all(|status| status.name != *name)) {
            host.registry.remove(&gone);
            compiled.remove(&gone);
        }
        for status in listed {
            let (name, state) = (&status.name, stored_state(Some(&status)));
            if followed.get(name).is_some_and(|known| known.as_ref() == Some(&state)) {
                continue;
            }
            host.registry.start_with(compiled.get_key_value(name).map(|(name, known)| (name.clone(), known.clone())));
            let result = follow(host, name, &state).await;
            if let Err(failure) = &result {
                tracing::warn!(plugin = name, %failure, "cannot compile ahead");
                // An outdated version could refuse a job that the leader would run.
                host.registry.update(name, |slot| {
                    slot.run(None, false);
                    slot.problem = failure.to_string();
                });
            }
            compiled.extend(host.registry.slot(name).running.map(|plugin| (name.clone(), plugin)));
            followed.insert(name.clone(), (!result.is_err_and(|failure| failure.is_transient)).then_some(state));
        }
        caught_up();
        let retry_at = followed.values().any(Option::is_none).then(|| Instant::now() + backoff.next_delay());
        tokio::select! {
            () = interest.changed() => backoff.reset(),
            () = until(retry_at) => {}
        }
    }
}

async fn follow(host: &Host, name: &str, state: &PluginState) -> Result<(), LoadFailure> {
    if state.is(PluginState::SERVING) {
        let plugin = load_live(host, name, state).await?;
        host.registry.update(name, |slot| {
            slot.run(Some(plugin), state.removal().is_some());
            slot.compiled_ahead = None;
        });
    } else {
        let config = intended_config(host, name).await?.unwrap_or_default();
        host.registry.update(name, |slot| {
            slot.run(None, false);
            (slot.intended_config, slot.problem) = (config, why_not_running(state).into());
        });
    }
    Ok(())
}
