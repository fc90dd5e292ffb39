//! A whole stack, as data.

use testbed::CrdPlacement;

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub keeps_data: bool,
    /// The Gizmo operator's release, if there is one.
    pub operator: Option<CrdPlacement>,
    pub gizmo_in_operator: bool,
    pub gizmo_in_app: bool,
    pub app: App,
    pub terraform: Terraform,
    pub by_hand: ByHand,
}

/// The release `shop/app`.
#[derive(Clone, Debug, Default)]
pub struct App {
    pub claim: bool,
    pub load_balancer: bool,
    /// A pre-delete hook that backs the claim up.
    pub hook: bool,
    /// It runs on Karpenter's node, with a budget that allows no eviction.
    pub budget: bool,
    pub helm_waits: bool,
    pub depends_on_addons: bool,
}

/// Resources of the Kubernetes provider.
#[derive(Clone, Debug, Default)]
pub struct Terraform {
    pub namespace: bool,
    pub claim: bool,
    pub ingress: bool,
    pub depends_on_addons: bool,
    pub block_depends_on_ingress: bool,
}

/// What no state knows of.
#[derive(Clone, Debug, Default)]
pub struct ByHand {
    pub gizmo: bool,
    pub claim: bool,
    pub load_balancer: bool,
}

impl Scenario {
    pub fn drawn(seed: u64) -> Self {
        use CrdPlacement::*;
        let mut random = fastrand::Rng::with_seed(seed);
        let operator = [
            None,
            Some(Folder),
            Some(Folder),
            Some(Templated),
            Some(Kept),
        ][random.usize(..5)];
        let mut chance = |percent| random.u8(..100) < percent;
        let claim = chance(60);
        Self {
            keeps_data: chance(35),
            operator,
            // Helm cannot install an object whose CRD is a template of the same chart.
            gizmo_in_operator: chance(50) && matches!(operator, Some(Folder)),
            gizmo_in_app: chance(40) && operator.is_some(),
            app: App {
                claim,
                load_balancer: chance(40),
                hook: chance(50) && claim,
                budget: chance(30),
                helm_waits: chance(70),
                depends_on_addons: chance(70),
            },
            terraform: Terraform {
                namespace: chance(50),
                claim: chance(40),
                ingress: chance(50),
                depends_on_addons: chance(70),
                block_depends_on_ingress: chance(70),
            },
            by_hand: ByHand {
                gizmo: chance(25) && operator.is_some(),
                claim: chance(30),
                load_balancer: chance(25),
            },
        }
    }

    /// How many things it keeps in the cloud.
    pub fn cloud_resources(&self) -> usize {
        let Self {
            app,
            terraform,
            by_hand,
            ..
        } = self;
        // A load balancer has targets, a mounted disk an attachment, and an instance a profile.
        let pairs = [
            app.load_balancer,
            terraform.ingress,
            by_hand.load_balancer,
            app.claim,
            app.budget,
        ];
        let single = [
            self.gizmo_in_operator,
            self.gizmo_in_app,
            by_hand.gizmo,
            terraform.claim,
            by_hand.claim,
        ];
        let count = |all: [bool; 5]| all.into_iter().filter(|it| *it).count();
        2 * count(pairs) + count(single)
    }
}
