//! Divides a party's resources among its containers.

use kuscia::app_image::{DeployTemplate, Resources};
use kuscia::{names, within, without_empty};
use phasegate_sdk::{Result, Value, json};

use crate::quantity::Quantity;

/// The `template` of a task's party: each container's share, and nothing else. Null if there is nothing to share.
pub fn party_template(totals: &Resources, template: &DeployTemplate) -> Result<Value> {
    let containers = &template.spec.containers;
    let replicas = u64::try_from(template.replicas.unwrap_or(1)).unwrap_or(1);
    let resources = share(totals, (containers.len() as u64 * replicas).max(1))?;
    if resources == json!({}) {
        return Ok(Value::Null);
    }
    // Upstream's schema requires the name and the working folder.
    let containers = containers
        .iter()
        .map(|container| json!({"name": container.name, "workingDir": container.working_dir, "resources": resources}));
    Ok(json!({"spec": {"containers": containers.collect::<Vec<_>>()}}))
}

/// One of `parts` equal shares of the CPU, memory and bandwidth. Other resources are left out.
pub fn share(totals: &Resources, parts: u64) -> Result<Value> {
    let divide = |totals: &serde_json::Map<String, Value>| {
        let mut shares = json!({});
        for name in ["cpu", "memory", names::BANDWIDTH] {
            let Some(total) = totals.get(name) else { continue };
            let text = total.as_str().map_or_else(|| total.to_string(), str::to_owned);
            let total = Quantity::parse(&text).map_err(within(name))?;
            shares[name] = if name == "cpu" { total.share(parts) } else { total.whole_share(parts) }.to_string().into();
        }
        Result::<_>::Ok(shares)
    };
    Ok(without_empty(json!({"limits": divide(&totals.limits)?, "requests": divide(&totals.requests)?})))
}
