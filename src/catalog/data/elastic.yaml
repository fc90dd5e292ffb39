# Elastic Cloud on Kubernetes sets no finalizers.

kinds:
  - kinds: [elasticsearches.elasticsearch.k8s.elastic.co]
    effect: destroys_data
    source: https://github.com/elastic/cloud-on-k8s/blob/main/pkg/apis/elasticsearch/v1/elasticsearch_types.go
