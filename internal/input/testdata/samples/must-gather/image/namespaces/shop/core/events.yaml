---
apiVersion: v1
items:
- apiVersion: v1
  involvedObject:
    kind: Pod
    name: web-75d69548b5-sb9cs
  kind: Event
  metadata:
    name: web.1
    namespace: shop
  reason: Pulled
kind: EventList
metadata:
  resourceVersion: "812"
