//! Asks, before a push or a rollback writes anything, whether the host would refuse the version.

use phasegate_controller::{Objection, Observer, Proposal};
use phasegate_install::Cluster;
use phasegate_install::ship::Shipment;
use phasegate_sandbox::Sandbox;

#[derive(Debug, thiserror::Error)]
#[error("the host would refuse {plugin}: {refusal}\nNothing was written")]
pub struct Refused {
    pub plugin: String,
    pub refusal: String,
}

pub enum Preflight {
    Passed,
    /// Why some of it could not be done from here. The host still does all of it.
    LeftToHost(String),
}

/// The version reads what its grants allow, with the user's rights, so the user confirms those first.
pub async fn preflight(cluster: &Cluster, sandbox: Sandbox, shipment: &Shipment) -> Result<Preflight, Refused> {
    let package = shipment.package();
    let Some(component) = &package.component else {
        return Ok(Preflight::LeftToHost("its component cannot be pulled from here".into()));
    };
    let config_map = package.config_map(&cluster.namespace);
    let proposal = Proposal { name: &package.name, config_map, component, preview: shipment.crds.preview() };
    match Observer::new(cluster.client.clone(), &cluster.namespace, sandbox.into()).preflight(proposal).await {
        Ok(()) => Ok(Preflight::Passed),
        Err(Objection::Undecided(why)) => Ok(Preflight::LeftToHost(why)),
        Err(Objection::Refused(failure)) => Err(Refused { plugin: package.name.clone(), refusal: failure.message }),
    }
}
