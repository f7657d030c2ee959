//! What a manifest asks for, once its `onGrantedKinds` has been applied to the kinds that the operator grants.

use phasegate_contract::{Grants, Manifest, ResourceGrant, Verb};

use crate::check::is_own_kind;
use crate::grant_diff::added_grants;
use crate::rights::is_secret;

/// All that `manifest` asks for under these grants, by named kind.
///
/// A request for any kind gets less than one that names its kind could: nothing on Secrets, and only reads of the
/// host's own kinds.
pub fn requests(manifest: &Manifest, granted: &Grants) -> Grants {
    let mut asked = manifest.grants.clone();
    for grant in granted.resources.iter().filter(|grant| !is_secret(&grant.kind())) {
        let is_allowed = |verb: &Verb| matches!(verb, Verb::Get | Verb::List) || !is_own_kind(&grant.kind());
        let is_asked = |verb: &Verb| manifest.on_granted_kinds.contains(verb);
        let verbs: Vec<_> = grant.verbs.iter().copied().filter(is_asked).filter(is_allowed).collect();
        asked.resources.extend((!verbs.is_empty()).then(|| ResourceGrant { verbs, ..grant.clone() }));
    }
    asked
}

/// What `new` asks for and `old` does not. Each line completes "the plugin may …".
pub fn added_requests(old: &Manifest, new: &Manifest) -> Vec<String> {
    let mut lines = added_grants(&old.grants, &new.grants);
    let verbs = new.on_granted_kinds.iter().filter(|verb| !old.on_granted_kinds.contains(verb));
    let verbs = verbs.map(Verb::to_string).collect::<Vec<_>>().join(", ");
    lines.extend((!verbs.is_empty()).then(|| format!("{verbs} any kind that its configuration grants")));
    lines
}

#[cfg(test)]
mod tests {
    use phasegate_api::yaml;
    use phasegate_contract::Kind;

    use super::*;
    use crate::describe_grants;
    use crate::rights::Rights;

    fn asking(verbs: &[Verb]) -> Manifest {
        Manifest::new("any", "1", "").needs_on_granted_kinds(verbs)
    }

    #[test]
    fn a_request_for_any_kind_gets_the_verbs_that_are_both_asked_for_and_granted() {
        let granted = "resources: [{apiVersion: v1, kind: Pod, verbs: [list, delete], namespaces: [shop]}]";
        let granted: Grants = yaml::one(granted).unwrap();
        let rights = Rights::new(&requests(&asking(&[Verb::Get, Verb::List]), &granted), &granted);
        let allows = |verb, kind, namespace| !rights.within(verb, &Kind::new("v1", kind), Some(namespace)).is_empty();
        assert!(allows(Verb::List, "Pod", "shop"));
        assert!(!allows(Verb::List, "Pod", "bank") && !allows(Verb::List, "Service", "shop"));
        assert!(!allows(Verb::Get, "Pod", "shop") && !allows(Verb::Delete, "Pod", "shop"));
        assert_eq!(requests(&asking(&[]), &granted), Grants::default());
    }

    #[test]
    fn it_reaches_no_secret_and_writes_none_of_the_hosts_kinds() {
        let granted = "{secrets: ['*'], resources: [{apiVersion: v1, kind: Secret, verbs: [get, list, patch]},
            {apiVersion: phasegate.dev/v1alpha1, kind: NodeTask, verbs: [list, patch]}]}";
        let asked = requests(&asking(&[Verb::Get, Verb::List, Verb::Patch]), &yaml::one(granted).unwrap());
        assert_eq!(describe_grants(&asked), ["list NodeTask (phasegate.dev/v1alpha1)"]);
    }

    #[test]
    fn only_new_verbs_are_reported() {
        let (old, new) = (asking(&[Verb::Get]), asking(&[Verb::Get, Verb::Delete]));
        assert_eq!(added_requests(&old, &new), ["delete any kind that its configuration grants"]);
        assert_eq!(added_requests(&new, &old), [""; 0]);
    }
}
