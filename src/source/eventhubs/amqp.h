/* An AMQP 1.0 connection: Qpid Proton's engine over one of our streams. After any failure it can
 * only be closed. */
#ifndef SOURCE_EVENTHUBS_AMQP_H
#define SOURCE_EVENTHUBS_AMQP_H

#include "deferred/proton.h"
#include "net/stream.h"

struct amqp_options {
    struct stream_target target;
    const char *host_name;       /* by which the service knows itself */
    const char *user, *password; /* SASL PLAIN; ANONYMOUS without them */
    int64_t heartbeat_ms;        /* the longest silence that we ask for; 0 for none */
    size_t most;                 /* of a message */
};

/* It lives in its owner, at one address, until it is detached or the connection is closed. Failure
 * of a callback is the connection's. */
struct amqp_link {
    void *owner;
    /* A whole message, which lasts for the call or until it detaches the link. */
    int (*take)(void *owner, struct bytes message, struct error *error);
    /* The server ended the link, which is now detached. `error` holds its reason. */
    int (*ended)(void *owner, pn_condition_t *condition, struct error *error);

    pn_link_t *handle;     /* nullptr while detached */
    struct buffer message; /* as much as has come */
};

struct amqp;

/* Returns once the server has let us in. */
struct amqp *amqp_open(const struct amqp_options *options, struct deadline deadline,
                       struct error *error);

/* Leaves its links detached. */
void amqp_close(struct amqp *amqp);

/* Nothing is sent before the connection is next served, so the caller may add to `link->handle`.
 * The name of a link is unique, and is also the address of our end. */
void amqp_attach_receiver(struct amqp *amqp, struct amqp_link *link, const char *address);

/* A sender in the session of a receiver, for requests and their replies. Detach both together. */
void amqp_attach_sender(struct amqp_link *link, const struct amqp_link *replies,
                        const char *address);

/* No callback follows. Harmless if it is detached. */
void amqp_detach(struct amqp_link *link);

/* True until the server has agreed to every `amqp_detach`. */
bool amqp_is_detaching(const struct amqp *amqp);

void amqp_send(struct amqp_link *link, struct bytes message);

/* Reads, makes callbacks and writes, without blocking. 1 if anything was read. */
int amqp_serve(struct amqp *amqp, struct error *error);

/* After `amqp_serve` gave 0: waits until it has work, or until the deadline. */
void amqp_wait(struct amqp *amqp, struct deadline until);

/* One of each, for a loop that awaits an answer. It fails at the deadline. */
int amqp_step(struct amqp *amqp, struct deadline deadline, struct error *error);

#endif
