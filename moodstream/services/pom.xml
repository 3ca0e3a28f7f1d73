<?xml version="1.0" encoding="UTF-8"?>
<!-- Apache Kafka's broker. Maven only copies its jars. Keep the version equal to the image's in docker-compose.yml. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>moodstream</groupId>
  <artifactId>local-kafka</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.4.0</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
