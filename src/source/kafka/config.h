/* The URL and the -X options as librdkafka's configuration. */
#ifndef SOURCE_KAFKA_CONFIG_H
#define SOURCE_KAFKA_CONFIG_H

#include "deferred/rdkafka.h"
#include "source/source.h"

extern const struct setting kafka_settings[];

/* All but the security and the group. Failure is a usage error. */
rd_kafka_conf_t *kafka_config_new(const struct request *request, const struct hosts *brokers,
                                  struct error *error);

/* A nullptr value changes nothing. */
int kafka_config_set(rd_kafka_conf_t *config, const char *key, const char *value,
                     struct error *error);

/* A new string for the caller to free, or nullptr if the key has no value. */
char *kafka_config_get(const rd_kafka_conf_t *config, const char *key);

#endif
