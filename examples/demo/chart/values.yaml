widgets: [database, queue, bucket]
