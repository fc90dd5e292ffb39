//! A user whom API Priority and Fairness gives three seats.

use anyhow::Result;
use serde_json::json;

use crate::{Cluster, ClusterBuilder, Object, User, eventually};

/// What a priority level does with a request for which it has no seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitResponse {
    /// Answers 429.
    Reject,
    /// Makes it wait.
    Queue,
}

impl ClusterBuilder {
    /// Switches on API Priority and Fairness, which the test bed otherwise does without.
    pub fn with_priority_and_fairness(self) -> Self {
        self.api_server_flag("--enable-priority-and-fairness=true")
    }
}

impl Cluster {
    /// A fresh user with every right, in a priority level of their own with the smallest share.
    pub fn user_with_three_seats(&self, response: LimitResponse) -> Result<User> {
        let user = self.new_user()?;
        let name = &user.name;
        let level = self.apply(&format!(
            "
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {{name: {name}}}
spec:
  type: Limited
  limited: {{nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {limit}}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {{name: {name}}}
spec:
  matchingPrecedence: 100
  priorityLevelConfiguration: {{name: {name}}}
  rules:
    - subjects: [{{kind: User, user: {{name: {name}}}}}]
      resourceRules: [{{verbs: ['*'], apiGroups: ['*'], resources: ['*'], namespaces: ['*'], clusterScope: true}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: {name}}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}
subjects: [{{apiGroup: rbac.authorization.k8s.io, kind: User, name: {name}}}]
",
            limit = match response {
                LimitResponse::Reject => json!({"type": "Reject"}),
                LimitResponse::Queue => json!({"type": "Queue", "queuing": {"queues": 1, "handSize": 1, "queueLengthLimit": 50}}),
            }
        ))?;
        let api = self.api_as(&user)?;
        eventually("the level and the rights are in force", || {
            let request =
                http::Request::get("/api/v1/namespaces/default").body(Vec::new().into())?;
            let reply = crate::runtime().block_on(api.client.send(request))?;
            let served_by = reply.headers().get("x-kubernetes-pf-prioritylevel-uid");
            Ok(reply.status().is_success() && served_by.is_some_and(|it| it == level[0].uid()))
        })?;
        Ok(user)
    }
}
