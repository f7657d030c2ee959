//! Tests beside KubeEdge's own cloudcore and edgecore.

mod upstream_jobs;
