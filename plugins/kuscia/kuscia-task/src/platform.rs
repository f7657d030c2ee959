//! Whether a task's pods run on plain Kubernetes or inside a Kuscia.

use kuscia::key;
use kuscia::task::Status;
use phasegate_sdk::{Object, Result, bail};

use crate::pass::Pass;
use crate::{reservation, resolve};

/// Kuscia puts these on the namespace of each of its Domains.
const DOMAIN_NAME: &str = key!("domain-name");
const DOMAIN_ROLE: &str = key!("role");

#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    Kubernetes,
    /// Kuscia's scheduler places the pods, and its agents run them and render their config.
    Kuscia,
}

impl Platform {
    /// The platform that the task was resolved for.
    pub fn of(status: &Status) -> Self {
        if status.conditions.has(reservation::RESERVED) { Self::Kuscia } else { Self::Kubernetes }
    }

    /// The platform that the parties' namespaces show. It is fixed by the first pod, and from then on one party's loss
    /// is for the roll-up to judge.
    pub fn detect(pass: &Pass) -> Result<Self> {
        if resolve::has_begun(pass) {
            return Ok(Self::of(&pass.status));
        }
        let (mut inside, mut outside) = (None, None);
        for domain in pass.task.spec.parties.iter().map(|party| &party.domain_id) {
            let namespace: Object = kuscia::domain_namespace(pass.cx, domain)?;
            if namespace.label(DOMAIN_ROLE) == Some("partner") {
                bail!("domain {domain} is a partner on another control plane; give this task to Kuscia's controller");
            }
            *(if namespace.label(DOMAIN_NAME).is_some() { &mut inside } else { &mut outside }) = Some(domain);
        }
        match (inside, outside) {
            (Some(inside), Some(outside)) => {
                bail!("{inside} is a Kuscia Domain and {outside} is not; create a Domain named {outside}")
            }
            (Some(_), None) => Ok(Self::Kuscia),
            (None, _) => Ok(Self::Kubernetes),
        }
    }
}
